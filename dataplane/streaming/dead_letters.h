// One subscription's dead letters: stores them in a log, and publishes them to the dead-letter
// topic. The owning shard's thread only.
#pragma once

#include "dataplane/log/log.h"
#include "dataplane/stream/dead_letter_log.h"
#include "dataplane/stream/dispatcher.h"
#include "dataplane/streaming/fwd.h"

namespace switchyard {

class DeadLetters {
 public:
  DeadLetters(Runtime& runtime, Commits& commits, Recovery& recovery, PublishPolicy& policy,
              TransactionalOutbox& transactions, stream::Dispatcher& dispatcher)
      : runtime_(runtime), commits_(commits), recovery_(recovery), policy_(policy),
        transactions_(transactions), dispatcher_(dispatcher) {}

  // Null until the first dead letter.
  log::Log* log() const;
  // False while the log is at its limit. Only a redrive or a purge makes room.
  bool has_room() const;
  // False while the disk or the transactions cannot take it.
  bool add(const stream::DeadLetterEntry& letter);
  // Delivers again all that are committed, and gives their number.
  std::uint64_t redrive();
  // Discards them instead.
  Result<std::uint64_t> purge();
  // Call after storing the cursor. Once that is committed, segments that it does not need go.
  void release_redriven();
  // Follows a repair, and writes the gauge.
  void review();

 private:
  std::uint64_t kept_bytes() const;
  // Counts the committed dead letters, and starts a new segment, since only whole segments can be
  // removed.
  std::uint64_t count_and_roll();
  std::string stream_name() const;
  void publish(const stream::DeadLetterEntry& letter);

  Runtime& runtime_;
  Commits& commits_;
  Recovery& recovery_;
  PublishPolicy& policy_;
  TransactionalOutbox& transactions_;
  stream::Dispatcher& dispatcher_;
  bool was_full_ = false;
};

}  // namespace switchyard
