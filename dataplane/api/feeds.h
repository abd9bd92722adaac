// The streams from the shards to the control plane. One control thread reads each.
#pragma once

#include "dataplane/protocols/mqtt/logins.h"
#include "dataplane/runtime/records.h"

namespace switchyard {

// One lane from every shard, behind one doorbell.
class Feed {
 public:
  // Sleeps until there is a record, an `interrupt` or the timeout.
  void wait(Duration timeout) {
    doorbell_.arm();
    bool idle = !interrupted_.load();
    for (std::size_t shard = 0; shard < fabric_.shards(); ++shard)
      idle = idle && !lane(shard).has_records();
    if (idle) doorbell_.wait(timeout);
    doorbell_.disarm();
  }

  // Any thread. No later `wait` sleeps. Seq_cst, as the doorbell needs.
  void interrupt() {
    interrupted_.store(true);
    doorbell_.ring();
  }
  bool is_interrupted() const { return interrupted_.load(); }

 protected:
  Feed(Fabric& fabric, Doorbell& doorbell, Lane Fabric::Port::*which)
      : fabric_(fabric), doorbell_(doorbell), which_(which) {}

  template <typename Receive>
  std::size_t drain_records(Receive receive) {
    std::size_t count = 0;
    for (std::size_t shard = 0; shard < fabric_.shards(); ++shard)
      count += lane(shard).drain(receive);
    return count;
  }

  Fabric& fabric_;

 private:
  Lane& lane(std::size_t shard) { return fabric_.port(shard).*which_; }

  Doorbell& doorbell_;
  Lane Fabric::Port::*which_;
  std::atomic<bool> interrupted_{false};
};

// The routes that the shards want put in the trie or taken out. Its reader is the trie's writer.
class RouteFeed : public Feed {
 public:
  explicit RouteFeed(Fabric& fabric)
      : Feed(fabric, fabric.route_writer_doorbell, &Fabric::Port::route_changes) {}

  matcher::Trie& trie() { return fabric_.trie; }

  // `apply` takes a key, a value and whether to insert. Its return tells the shard that it is done.
  template <typename Apply>
  std::size_t drain(Apply apply) {
    const std::size_t count = drain_records([&](Bytes bytes) {
      const auto change = record::take<record::RouteChange>(bytes);
      apply(matcher::Key{bytes}, change.value, change.insert);
    });
    if (count != 0) fabric_.tunnels.note_route_changes();
    return count;
  }
};

// A password to check. Each must get one answer, since a shard lets only so many wait.
struct Login {
  record::Login ticket;
  Instant deadline;  // After it the client has gone, and the answer may as well be false.
  std::string hash;  // Empty when there is no such user, who should take as long to refuse.
  std::string password;
};

class LoginFeed : public Feed {
 public:
  static constexpr std::size_t kMostUnanswered = Logins::kMostWaiting;  // Of one shard.

  explicit LoginFeed(Fabric& fabric) : Feed(fabric, fabric.login_doorbell, &Fabric::Port::logins) {}

  template <typename Take>
  std::size_t drain(Take take) {
    return drain_records([&](Bytes bytes) {
      const auto ticket = record::take<record::Login>(bytes);
      take(Login{ticket, ticket.deadline, std::string(bytes.substr(0, ticket.hash_size)),
                 std::string(bytes.substr(ticket.hash_size))});
    });
  }
  // Any thread. It does not wait.
  void answer(const Login& login, bool is_correct);
};

// Lines for the log.
class NoticeFeed : public Feed {
 public:
  explicit NoticeFeed(Fabric& fabric)
      : Feed(fabric, fabric.logger_doorbell, &Fabric::Port::notices) {}

  template <typename Write>
  std::size_t drain(Write write) {
    return drain_records(write);
  }
};

}  // namespace switchyard
