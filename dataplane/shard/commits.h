// The shard's storage, and all that waits for its commits. One shard's thread only.
#pragma once

#include <deque>
#include <functional>

#include "dataplane/log/storage.h"
#include "dataplane/shard/connections.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

inline constexpr mqtt::Fault kDiskFault{mqtt::Reason::quota_exceeded,
                                        "the broker's disk is full or has failed"};
// For a QoS 2 message that may yet be stored. It can be neither acknowledged nor refused, so its
// publisher is disconnected, and will send it again.
inline constexpr mqtt::Fault kInDoubt{mqtt::Reason::server_unavailable, kDiskFault.detail};

class Commits {
 public:
  Commits(Shard& shard, io::Disk& disk, log::Inheritance inheritance);

  bool is_well() const { return health_ == log::Health::well; }
  // The commit that an answer must wait for, to cover all that has been appended. Under
  // `Fsync::interval` it is one that has passed.
  log::Ticket request() { return waits_ ? storage.request_commit() : 0; }
  bool has_passed(log::Ticket ticket) const { return storage.is_committed(ticket); }

  // A recipient's result, once what it has appended is on disk. Trouble with the disk gives
  // `otherwise`, except to a transaction, which waits on.
  void report_after(const AckToken& token, mqtt::Fault fault, mqtt::Fault otherwise = kDiskFault);
  // Whether a recipient may store a message. One that is relayed has been taken already.
  bool takes(const AckToken& token, std::size_t size) const {
    return token.transaction != 0 || (is_well() && storage.has_room(size));
  }
  // Counts a message that cannot be stored, and tells a publisher that awaits an answer.
  void refuse(const AckToken& token, std::size_t count, DropCause cause, mqtt::Fault fault);
  // A persistent session's PUBREL or PUBCOMP.
  void reply_after(Connection& connection, mqtt::PacketType type, std::uint16_t packet_id,
                   mqtt::Reason reason);
  // Keeps back a new connection's output, but not past trouble with the disk.
  void gate(Connection& connection);
  // Runs a chore once all that has been appended so far is on disk, under any `Fsync` and however
  // long that takes.
  void after(std::function<void()> chore);
  // Call after appending for a publisher.
  void hold_if_congested(SessionAddress publisher) {
    if (storage.is_congested()) [[unlikely]]
      hold(publisher);
  }

  // The start and the end of a turn.
  std::size_t collect();
  std::size_t advance();

  log::Storage storage;

 private:
  struct AckResult {
    log::Ticket ticket;
    AckToken token;
    mqtt::Fault fault;
    mqtt::Fault otherwise;
  };
  struct Reply {
    log::Ticket ticket;
    ConnectionId connection;
    mqtt::PacketType type;  // CONNACK opens a gate.
    mqtt::Reason reason;
    std::uint16_t packet_id;
  };

  void hold(SessionAddress publisher);
  void note_health();
  void release_waiters();
  void send(const Reply& reply, bool is_stored);

  Shard& shard_;
  const bool waits_;
  log::Health health_ = log::Health::well;
  std::optional<Instant> commit_began_;
  Ring<AckResult> results_;
  Ring<Reply> replies_;
  std::deque<std::pair<log::Ticket, std::function<void()>>> chores_;
  HeldPublishers held_;
};

}  // namespace switchyard
