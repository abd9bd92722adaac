// One subscription's dead letters: keeps them in a log, and publishes them. Its owner's thread
// only.
#pragma once

#include "dataplane/log/log.h"
#include "dataplane/stream/dispatcher.h"
#include "dataplane/stream/letters.h"

namespace switchyard {

class Shard;

class DeadLetters {
 public:
  // Past this the oldest segment goes, and its letters are counted as lost.
  static constexpr std::uint64_t kMostBytes = 1024 * kMiB;

  DeadLetters(Shard& shard, stream::Dispatcher& dispatcher)
      : shard_(shard), dispatcher_(dispatcher) {}

  // Null until there has been one.
  log::Log* log() const;
  // False while the disk or the relays cannot take it.
  bool add(const stream::Letter& letter);
  // Delivers again all that are committed, and gives their number.
  std::uint64_t redrive();
  // Call after storing the place: what that no longer needs goes once it is committed.
  void release_redriven();
  // Applies the limit, and writes the gauge.
  void review();

 private:
  void publish(const stream::Letter& letter);

  Shard& shard_;
  stream::Dispatcher& dispatcher_;
};

}  // namespace switchyard
