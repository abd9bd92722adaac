// What one shard keeps for each view. That shard's thread only.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "dataplane/base/buffer.h"
#include "dataplane/base/pooled.h"
#include "dataplane/base/ring.h"
#include "dataplane/base/timer_wheel.h"
#include "dataplane/message/author.h"
#include "dataplane/retained/records.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/views/counts.h"
#include "dataplane/views/directory.h"

namespace switchyard {

inline constexpr std::size_t kLongestViewChain = 8;

// The delay before a refused message is published again. It grows, since the destinations that did
// take the message get it again too.
inline Duration next_pause(Duration last) {
  return std::clamp<Duration>(2 * last, std::chrono::seconds(1), std::chrono::minutes(1));
}

// Where a retained reference topic's value comes from.
struct Provenance {
  // How many views the value has passed.
  std::size_t chain() const { return 1 + ancestors.size() / sizeof(std::uint64_t); }

  views::ViewId view;
  PooledText source;
  PooledText ancestors;  // The hashes of the topics from which the source derives in its turn.
  Author author;
  std::uint64_t fingerprint = 0;  // The view's, if the claim is stored.
  bool is_of_event = false;
};

using SharedProvenance = std::shared_ptr<const Provenance>;

inline SharedProvenance share_provenance(Provenance provenance) {
  const PoolAllocator<Provenance> allocator = provenance.source.get_allocator();
  return std::allocate_shared<const Provenance>(allocator, std::move(provenance));
}

// A message, or a run of events, on its way into some views.
struct ViewInput {
  std::size_t footprint() const {
    return sizeof(ViewInput) + message.footprint() + views.size() + author.bytes().size();
  }
  ViewInput copy(Pool& pool) const {
    return {message, {pool, views.bytes()}, token,      author,       provenance,
            fence,   is_at_owner,           has_waited, is_rescanned, is_repeat};
  }

  Message message;
  Buffer views;  // Their ids.
  AckToken token;
  Author author;
  SharedProvenance provenance;  // If it is a retained reference topic.
  Fence fence;                  // It is not mapped until this has passed.
  // This shard owns its topic, and what it gives goes through the owners of the reference topics.
  bool is_at_owner = false;
  bool has_waited = false;    // For the view's delay.
  bool is_rescanned = false;  // It comes from a rescan, so no publisher waits for it.
  bool is_repeat = false;     // Some of what its topic last gave was refused, so all is published.
};

// The reference topics that one view claims for one source, on the shard that owns the source.
struct MappedSource {
  struct Claimed {
    std::uint64_t digest = 0;  // Of the message that was last sent for it.
    std::uint64_t pass = 0;    // The last that gave it.
  };

  MappedSource(Pool& pool, std::uint64_t seed) : topics(pool, seed) {}

  PooledTextMap<Claimed> topics;
  std::uint32_t edition = 0;  // Of the view that last mapped it.
  bool is_of_events = false;  // Its topics are newer than its retained value, if it has one.
};

struct DelayQueue {
  struct Entry {
    Instant arrived;
    ViewInput input;
    std::uint64_t record = 0;  // Its serial in the state log, if it is there.
    bool is_restored = false;
    bool is_refused = false;  // In the batch that has been released.
  };
  struct OfTopic {
    std::size_t count = 0;
    PooledList<Entry>::iterator last;
  };

  DelayQueue(Pool& pool, std::uint64_t seed)
      : entries(pool), unpruned(pool), retained(pool, seed) {}

  PooledList<Entry> entries;
  PooledList<Entry> unpruned;  // From before the view was replaced. They come before `entries`.
  PooledTextMap<OfTopic> retained;  // The entries of each retained source.
  std::size_t bytes = 0;
  std::size_t released_bytes = 0;  // Of those, the batch that waits for its results.
  Duration pause{};                // After the last batch, if some of that was refused.
  Instant retry_at;
};

// The periods that are running, on the shard that owns their reference topics.
struct ThrottlePeriods {
  struct Period {
    bool keeps_back() const { return has_new_value || event; }

    Instant began;
    std::uint32_t updates = 0;
    bool has_new_value = false;  // The retained topic is behind its claim.
    std::uint8_t depth = 0;
    Message event;  // The latest that was kept back.
    Message sent;   // The same, from the end of its period until its result.
    Author author;  // Of either.
    // Serials in the state log, or 0.
    std::uint64_t event_record = 0;
    std::uint64_t value_record = 0;
  };

  ThrottlePeriods(Pool& pool, std::uint64_t seed) : by_topic(pool, seed), starts(pool) {}

  PooledTextMap<Period> by_topic;
  // In the order in which they began.
  Ring<std::reference_wrapper<PooledTextMap<Period>::value_type>> starts;
  std::size_t bytes = 0;
};

struct LiveView {
  LiveView(views::ViewId number, Pool& pool, std::uint64_t seed)
      : id(number), sources(pool), delayed(pool, seed), periods(pool, seed) {}

  // Or finds it.
  PooledTree<PooledText, MappedSource>::iterator add_source(Bytes topic, std::uint64_t seed) {
    Pool& pool = *sources.get_allocator().pool;
    return sources.try_emplace(PooledText(topic, pool), pool, seed).first;
  }

  const views::ViewId id;
  std::shared_ptr<const views::View> view;  // Null while its topics are being removed.
  std::uint32_t edition = 0;                // Counts its replacements.
  views::Counts counts;
  PooledTree<PooledText, MappedSource> sources;
  DelayQueue delayed;
  ThrottlePeriods periods;
  Timer timer;
};

}  // namespace switchyard
