// Tells whether a message that a seek has replayed is a dead letter already. The index is built on
// demand, by reading the dead letters. The owning shard's thread only.
//
// Its memory is bounded. Of very many dead letters it keeps a window of offsets for each partition,
// and reads the log again for a message outside the window.
#pragma once

#include <deque>
#include <optional>
#include <set>

#include "dataplane/base/pooled.h"
#include "dataplane/stream/fetcher.h"

namespace switchyard::stream {

class DeadLetterIndex {
 public:
  DeadLetterIndex(Context& context, Fetcher& fetcher) : context_(context), fetcher_(fetcher) {}

  // Nothing until the letters have been read. Ask again after `receive` and at `next_deadline`.
  std::optional<bool> contains(const MessageRef& message);
  void add(const MessageRef& message);
  // Call after a redrive or a purge.
  void clear();
  // Gives back its memory if it has not been asked for a while.
  void review();

  void receive(const Fetch& fetch, const log::Reading& reading, SourceState state);
  Instant next_deadline() const { return resumes_ > context_.now ? resumes_ : Instant::max(); }

 private:
  // A repair lets new messages take old offsets, so the time is part of a message's identity.
  using Key = std::pair<std::uint64_t, WallTime>;

  // All of a partition's letters from `first` to `last`.
  struct Window {
    bool covers(std::uint64_t offset) const { return offset >= first && offset <= last; }

    std::set<Key, std::less<>, PoolAllocator<Key>> letters;
    std::uint64_t centre = 0;  // The letters furthest from it go first.
    std::uint64_t first = 0;
    std::uint64_t last = UINT64_MAX;
  };

  void begin(const MessageRef& wanted);
  void insert(const MessageRef& message);

  Context& context_;
  Fetcher& fetcher_;
  std::deque<Window> windows_;  // By partition. None while there is no index.
  LogLocation next_;            // The first letter that has not been read.
  std::uint64_t end_ = 0;       // Later letters are added as they are made.
  std::uint32_t fetch_ = 0;     // The serial of the fetch in flight, or 0.
  Instant resumes_;
  Instant asked_;
};

}  // namespace switchyard::stream
