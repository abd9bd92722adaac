// Matches messages in the trie, and hands each run to the sinks of its routes, on this shard or by
// a lane. A new kind of consumer is a `RouteKind` and a sink. One shard's thread only.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "dataplane/routing/forwarding.h"
#include "dataplane/routing/fwd.h"
#include "dataplane/routing/publish_batch.h"
#include "dataplane/runtime/runtime.h"
#include "matcher/matcher.h"

namespace switchyard {

namespace record {

// Then the routes' values, and the run's packets.
struct Publish {
  static constexpr Kind kKind = Kind::publish;
  AckToken token;
  std::uint32_t routes;
  std::uint16_t count;
  mqtt::Version version;
};

}  // namespace record

class Router {
 public:
  // Takes a run, with all its routes of one kind in order. The sinks of subscribers and groups run
  // on the shard that owns the route, and owe the token a result. Any other runs on the publisher's
  // shard, and calls `Acks::expect` if it means to report.
  using Sink = std::function<void(const Run&, Routes, const Publisher&, const AckToken&)>;
  // Gets the topics of a batch before its runs, so that their cache misses overlap.
  using Prefetch = std::function<void(std::span<const Bytes> topics)>;

  Router(Runtime& runtime, Receipts& receipts, Forwarding* const& forwarding, Sampler& sampler,
         PublishPolicy& policy);

  void set_sink(RouteKind kind, Sink sink);
  // It gets each retained message after the other sinks, with all its routes.
  void set_retained_sink(Sink sink, Prefetch prefetch) {
    retained_sink_ = std::move(sink);
    prefetch_retained_ = std::move(prefetch);
  }

  // Publishes one message, if the policy allows. The caller answers for one that is refused.
  PublishDecision publish(const Run& run, const Publisher& publisher, const AckToken& token);

  // Matches a batch, and gives the routes of all its topics. Call `for_each_run` next.
  Routes match(const PublishBatch& batch);
  // Empties the batch. `visit` gets each run and the place of its first entry, and is to pass the
  // run through `PublishPolicy::screen` to `route`.
  template <typename Visit>
  void for_each_run(PublishBatch& batch, Visit visit) {
    for (std::size_t next = 0; next < batch.size;) {
      const std::size_t first = next;
      // The run is built in place. A copy would read it back before its stores have landed.
      visit(MatchedRun{take_run(batch, next),
                       {&batch.topics[first], next - first},
                       matcher_.values(first),
                       batch.entries[first].refusal},
            first);
    }
    batch.size = 0;
    batch.own_packets.clear();
    is_routing_ = false;
  }
  // For a run that the policy has passed.
  void route(const Run& run, Routes routes, const Publisher& publisher, const AckToken& token);
  // The same, but other nodes, the sampler and the retained set do not get it.
  void route_here(const Run& run, Routes routes, const Publisher& publisher, const AckToken& token);
  void receive(const record::Publish& publish, Bytes bytes);

  std::size_t most_run_bytes() const { return std::min(runtime_.output_limit / 2, 64 * kKiB); }
  bool is_first_node() const { return forwarding_ == nullptr || forwarding_->is_first(); }
  // A measure of its work so far: messages times routes, where a topic had several.
  std::uint64_t routes_served() const { return routes_served_; }

 private:
  Run take_run(const PublishBatch& batch, std::size_t& next) const;
  void route_in_cluster(const Run& run, Routes routes, const Publisher& publisher,
                        const AckToken& token);
  void send(const Run& run, Routes routes, const Publisher& publisher, const AckToken& token);
  const Sink& sink_of(RouteKind kind) const { return sinks_[static_cast<std::size_t>(kind)]; }

  Runtime& runtime_;
  Receipts& receipts_;
  Forwarding* const& forwarding_;
  Sampler& sampler_;
  PublishPolicy& policy_;
  matcher::Matcher matcher_;
  bool is_routing_ = false;  // The matcher's results are in use.

  std::uint64_t routes_served_ = 0;
  std::array<Sink, static_cast<std::size_t>(RouteKind::members)> sinks_;
  Sink retained_sink_;
  Prefetch prefetch_retained_;
  std::vector<matcher::Value> sorted_;
  std::vector<matcher::Value> own_routes_;
};

}  // namespace switchyard
