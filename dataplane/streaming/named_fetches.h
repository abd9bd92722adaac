// Serves named subscriptions' fetches from the logs that this shard has. One shard's thread only.
#pragma once

#include <set>
#include <tuple>

#include "dataplane/base/pooled.h"
#include "dataplane/log/log.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/streaming/fwd.h"
#include "dataplane/streaming/replication.h"

namespace switchyard {

inline log::Name dead_letters_of(stream::SubscriptionId id) { return {id, 0, log::Kind::dead}; }

class NamedFetches {
 public:
  NamedFetches(Runtime& runtime, Commits& commits, Replication* const& replication,
               NamedSubscriptions& named)
      : runtime_(runtime), commits_(commits), replication_(replication), named_(named),
        watches_(runtime.pool) {}

  void receive(const record::Fetch& asked);
  void note_grown(std::span<const log::Name> logs);
  // The stream may have watches of subscriptions that have gone, which `prune` is to forget.
  void prune_later(stream::StreamId id) { to_prune_.insert(id); }
  void prune();

 private:
  using Key = std::tuple<stream::StreamId, std::uint32_t, stream::SubscriptionId>;

  void answer(const record::Fetch& asked, const log::Reading& reading);
  log::Log* log_for(const record::Fetch& asked) const;

  Runtime& runtime_;
  Commits& commits_;
  Replication* const& replication_;
  NamedSubscriptions& named_;
  // At most one for each partition of each subscription.
  PooledTree<Key, record::Fetch> watches_;
  std::set<stream::StreamId> to_prune_;
};

}  // namespace switchyard
