#include "dataplane/node/errands.h"

#include <fmt/core.h>

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

Agent& agent_of(Shard& shard) { return static_cast<Agent&>(*shard.peers); }

}  // namespace

NodeSettings settings_for(Commons& commons, std::shared_ptr<const Chart> chart,
                          const Clock& clock) {
  NodeSettings settings{commons.self,
                        clock.wall().time_since_epoch() - clock.now().time_since_epoch()};
  settings.make_peers = [&commons, chart = std::move(chart)](Shard& shard) {
    return std::make_unique<Agent>(shard, commons, chart);
  };
  return settings;
}

Result<> check_lineages(const std::map<std::uint64_t, std::string>& metadata) {
  constexpr int kKnown = static_cast<unsigned char>(cluster::Lineage::kVersion);
  for (const auto& [key, text] : metadata) {
    if (!Replica::is_note_key(key) || text.empty()) continue;
    if (const int version = static_cast<unsigned char>(text[0]); version > kKnown) {
      return Error{
          fmt::format("a replica's lineage has version {}, and this program reads up to {}: use a "
                      "newer Switchyard",
                      version, kKnown)};
    }
  }
  return {};
}

Task install(std::shared_ptr<const Chart> chart) {
  return [chart = std::move(chart)](Shard& shard) {
    agent_of(shard).install(chart);
    return Progress::done;
  };
}

// What other nodes send must find the retained messages and the routes as they were stored.
Task admit(io::Handle handle, Greeting greeting) {
  return [handle, greeting](Shard& shard) {
    if (shard.recovery.has_restored()) {
      agent_of(shard).switchboard.admit(handle, greeting);
    } else {
      shard.transport.discard(handle);
    }
    return Progress::done;
  };
}

Task note_failed_dial(NodeId node) {
  return [node](Shard& shard) {
    agent_of(shard).switchboard.note_failed_dial(node);
    return Progress::done;
  };
}

Task refresh_figures() {
  return [token = std::optional<std::uint32_t>(), deadline = Instant()](Shard& shard) mutable {
    Figures& figures = agent_of(shard).figures;
    if (!token) {
      token = figures.poll();
      deadline = shard.now + std::chrono::seconds(1);
    }
    return figures.has_answers(*token) || shard.now >= deadline ? Progress::done
                                                                : Progress::waiting;
  };
}

Task drain_stream(stream::StreamId id, std::string& error) {
  return [id, &error, deadline = std::optional<Instant>()](Shard& shard) mutable {
    if (!deadline) deadline = shard.now + std::chrono::seconds(5);
    if (agent_of(shard).producers.is_idle(id)) return Progress::done;
    if (shard.now < *deadline) return Progress::waiting;
    error = "a partition of the stream takes no messages at present";
    return Progress::done;
  };
}

Task connected_nodes(NodeSet& nodes) {
  return [&nodes](Shard& shard) {
    nodes = agent_of(shard).switchboard.connected();
    return Progress::done;
  };
}

}  // namespace switchyard::node
