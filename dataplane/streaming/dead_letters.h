// One subscription's dead letters: keeps them in a log, and publishes them. Its owner's thread
// only.
#pragma once

#include "dataplane/log/log.h"
#include "dataplane/stream/dispatcher.h"
#include "dataplane/stream/letters.h"
#include "dataplane/streaming/fwd.h"

namespace switchyard {

class DeadLetters {
 public:
  DeadLetters(Runtime& runtime, Commits& commits, Recovery& recovery, PublishPolicy& policy,
              TransactionalOutbox& transactions, stream::Dispatcher& dispatcher)
      : runtime_(runtime), commits_(commits), recovery_(recovery), policy_(policy),
        transactions_(transactions), dispatcher_(dispatcher) {}

  // Null until there has been one.
  log::Log* log() const;
  // False while those that are kept are at their limit. Only a redrive or a purge makes room.
  bool has_room() const;
  // False while the disk or the transactions cannot take it.
  bool add(const stream::Letter& letter);
  // Delivers again all that are committed, and gives their number.
  std::uint64_t redrive();
  // Lets them go instead.
  Result<std::uint64_t> purge();
  // Call after storing the place: what that no longer needs goes once it is committed.
  void release_redriven();
  // Follows a repair, and writes the gauge.
  void review();

 private:
  std::uint64_t kept_bytes() const;
  // Of those that are committed. The next will begin a segment, since only whole ones can go.
  std::uint64_t count_and_roll();
  std::string stream_name() const;
  void publish(const stream::Letter& letter);

  Runtime& runtime_;
  Commits& commits_;
  Recovery& recovery_;
  PublishPolicy& policy_;
  TransactionalOutbox& transactions_;
  stream::Dispatcher& dispatcher_;
  bool was_full_ = false;
};

}  // namespace switchyard
