// All that waits for records to be safe: on this shard's disk, or on those of a partition's
// replicas. One shard's thread only.
#pragma once

#include <deque>
#include <functional>

#include "dataplane/base/ring.h"
#include "dataplane/log/journal.h"
#include "dataplane/persistence/fwd.h"
#include "dataplane/runtime/ack_token.h"

namespace switchyard {

inline constexpr mqtt::Fault kDiskFault{mqtt::Reason::quota_exceeded,
                                        "the broker's disk is full or has failed"};
// For a QoS 2 message that may yet be stored. It can be neither acknowledged nor refused, so its
// publisher is disconnected, and will send it again.
inline constexpr mqtt::Fault kInDoubt{mqtt::Reason::server_unavailable, kDiskFault.detail};

class CommitQueue {
 public:
  virtual bool is_well() const = 0;
  // The commit that will cover all that has been appended. The second also asks for it.
  virtual log::Ticket next_commit() const = 0;
  virtual log::Ticket request_commit() = 0;
  virtual bool has_passed(log::Ticket ticket) const = 0;

  bool makes_answers_wait() const { return waits_; }
  // The commit that an answer must wait for, to cover all that has been appended. Under
  // `Fsync::interval` it is one that has passed.
  log::Ticket request() { return waits_ ? request_commit() : 0; }

  // A recipient's result, once what it has appended is on disk. Trouble with the disk gives
  // `otherwise`, except to a transaction, which waits on.
  void report_after(const AckToken& token, mqtt::Fault fault, mqtt::Fault otherwise = kDiskFault);
  // Calls back when an answer that covers all so far may be given, or with false at trouble with
  // the disk. It allocates nothing for a callback of up to two words.
  void when_stored(std::function<void(bool is_stored)> callback) {
    completions_.push({request(), std::move(callback)});
  }
  bool has_callbacks() const { return !completions_.empty(); }
  // Runs a chore once all that has been appended so far is on disk, under any `Fsync` and however
  // long that takes.
  void after(std::function<void()> chore) {
    chores_.emplace_back(request_commit(), std::move(chore));
  }

 protected:
  CommitQueue(Runtime& runtime, bool waits);
  ~CommitQueue() = default;

  // Answers those whose commit has passed. False if there were none.
  bool release_waiters();
  // Tells those who can be told that their commit may never come.
  void give_up_waiters();
  void forget_chores() { chores_.clear(); }

  Runtime& runtime_;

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

  void complete_first();

  const bool waits_;
  Ring<WaitingResult> results_;
  Ring<Completion> completions_;
  std::deque<std::pair<log::Ticket, std::function<void()>>> chores_;
};

}  // namespace switchyard
