// What one shard keeps for each view. That shard's thread only.
#pragma once

#include <memory>

#include "dataplane/base/buffer.h"
#include "dataplane/base/pooled.h"
#include "dataplane/base/ring.h"
#include "dataplane/base/timer_wheel.h"
#include "dataplane/shard/records.h"
#include "dataplane/views/counts.h"
#include "dataplane/views/directory.h"

namespace switchyard {

inline constexpr std::size_t kLongestViewChain = 8;

// Where a retained reference topic's value comes from.
struct Provenance {
  // How many views the value has passed.
  std::size_t chain() const { return 1 + ancestors.size() / sizeof(std::uint64_t); }

  views::ViewId view;
  PooledText source;
  PooledText ancestors;  // The hashes of the topics from which the source derives in its turn.
};

// A message, or a run of events, on its way into some views.
struct ViewInput {
  std::size_t footprint() const { return sizeof(ViewInput) + message.footprint() + views.size(); }

  Message message;
  Buffer views;  // Their ids.
  Origin origin;
  std::shared_ptr<const Provenance> provenance;  // If it is a retained reference topic.
  // This shard owns its topic, and what it gives goes through the owners of the reference topics.
  bool is_at_owner = false;
  bool has_waited = false;  // For the view's delay.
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
};

struct DelayLine {
  struct Entry {
    Instant arrived;
    ViewInput input;
    std::uint64_t record = 0;  // Its serial in the state log, if it is there.
  };
  struct OfTopic {
    std::size_t count = 0;
    PooledList<Entry>::iterator last;
  };

  DelayLine(Pool& pool, std::uint64_t seed) : entries(pool), retained(pool, seed) {}

  PooledList<Entry> entries;
  PooledTextMap<OfTopic> retained;  // The entries of each retained source.
  std::size_t bytes = 0;
};

// The periods that are running, on the shard that owns their reference topics.
struct ThrottlePeriods {
  struct Period {
    bool keeps_back() const { return has_new_value || event; }

    std::uint32_t updates = 0;
    bool has_new_value = false;  // The retained topic is behind its claim.
    std::uint8_t depth = 0;
    Message event;  // The latest that was kept back.
  };
  struct Start {
    Instant at;
    PooledTextMap<Period>::value_type* period;
  };

  ThrottlePeriods(Pool& pool, std::uint64_t seed) : by_topic(pool, seed), starts(pool) {}

  PooledTextMap<Period> by_topic;
  Ring<Start> starts;
  std::size_t bytes = 0;
};

struct LiveView {
  LiveView(views::ViewId number, Pool& pool, std::uint64_t seed)
      : id(number), sources(pool), delayed(pool, seed), periods(pool, seed) {}

  const views::ViewId id;
  std::shared_ptr<const views::View> view;  // Null while its topics are being removed.
  std::uint32_t edition = 0;                // Counts its replacements.
  views::Counts counts;
  PooledTree<PooledText, MappedSource> sources;
  DelayLine delayed;
  ThrottlePeriods periods;
  Timer timer;
};

}  // namespace switchyard
