// The shard's storage, and all that waits for its commits. One shard's thread only.
#pragma once

#include <deque>
#include <functional>

#include "dataplane/base/ring.h"
#include "dataplane/log/storage.h"
#include "dataplane/persistence/fwd.h"
#include "dataplane/runtime/ack_token.h"
#include "dataplane/values/causes.h"

namespace switchyard {

inline constexpr mqtt::Fault kDiskFault{mqtt::Reason::quota_exceeded,
                                        "the broker's disk is full or has failed"};
// For a QoS 2 message that may yet be stored. It can be neither acknowledged nor refused, so its
// publisher is disconnected, and will send it again.
inline constexpr mqtt::Fault kInDoubt{mqtt::Reason::server_unavailable, kDiskFault.detail};

class Commits {
 public:
  // Learns which logs a commit has made longer. It is also called after other news from the disk.
  using Observer = std::function<void(std::span<const log::Name> grown)>;

  Commits(Runtime& runtime, io::Disk& disk, log::StartupState startup, log::FrameCheck check);

  void add_observer(Observer observer) { observers_.push_back(std::move(observer)); }

  bool is_well() const { return health_ == log::Health::well; }
  // What the broker publishes of its own accord waits while this is true, as a client would.
  bool is_shard_congested() const;
  bool makes_answers_wait() const { return waits_; }
  // The commit that an answer must wait for, to cover all that has been appended. Under
  // `Fsync::interval` it is one that has passed.
  log::Ticket request() { return waits_ ? storage.request_commit() : 0; }
  bool has_passed(log::Ticket ticket) const { return storage.is_committed(ticket); }

  // A recipient's result, once what it has appended is on disk. Trouble with the disk gives
  // `otherwise`, except to a transaction, which waits on.
  void report_after(const AckToken& token, mqtt::Fault fault, mqtt::Fault otherwise = kDiskFault);
  // Whether a recipient may store a message. A transaction's has been taken already.
  bool takes(const AckToken& token, std::size_t size) const {
    return token.transaction != 0 || (is_well() && storage.has_room(size));
  }
  // Counts a message that cannot be stored, and tells a publisher that awaits an answer.
  void refuse(const AckToken& token, std::size_t count, DropCause cause, mqtt::Fault fault);
  // Calls back when an answer that covers all so far may be given, or with false at trouble with
  // the disk. It allocates nothing for a callback of up to two words.
  void when_stored(std::function<void(bool is_stored)> callback) {
    completions_.push({request(), std::move(callback)});
  }
  // Runs a chore once all that has been appended so far is on disk, under any `Fsync` and however
  // long that takes.
  void after(std::function<void()> chore);
  // Call after appending for a publisher.
  void hold_if_congested(PublisherAddress publisher) {
    if (storage.is_congested()) [[unlikely]]
      hold(publisher);
  }

  // The start and the end of a turn.
  std::size_t collect();
  std::size_t advance();

  log::Storage storage;

 private:
  struct WaitingResult {
    log::Ticket ticket;
    AckToken token;
    mqtt::Fault fault;
    mqtt::Fault otherwise;
  };
  struct Completion {
    log::Ticket ticket;
    std::function<void(bool)> callback;
  };

  void hold(PublisherAddress publisher);
  void note_health();
  void release_waiters();
  void complete_first();

  Runtime& runtime_;
  const bool waits_;
  log::Health health_ = log::Health::well;
  std::optional<Instant> commit_began_;
  Ring<WaitingResult> results_;
  Ring<Completion> completions_;
  std::vector<Observer> observers_;
  std::deque<std::pair<log::Ticket, std::function<void()>>> chores_;
  HeldPublishers held_;
};

}  // namespace switchyard
