#include "dataplane/node/errands.h"

#include <fmt/core.h>

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {}  // namespace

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
  return [chart = std::move(chart)](Agent& agent) {
    agent.install(chart);
    return Progress::done;
  };
}

// What other nodes send must find the retained messages and the routes as they were stored.
Task admit(io::Handle handle, Greeting greeting) {
  return [handle, greeting](io::Transport& transport, Recovery& recovery, Agent& agent) {
    if (recovery.has_restored()) {
      agent.switchboard.admit(handle, greeting);
    } else {
      transport.discard(handle);
    }
    return Progress::done;
  };
}

Task note_failed_dial(NodeId node) {
  return [node](Agent& agent) {
    agent.switchboard.note_failed_dial(node);
    return Progress::done;
  };
}

Task refresh_figures() {
  return [token = std::optional<std::uint32_t>(), deadline = Instant()](Runtime& runtime,
                                                                        Agent& agent) mutable {
    Figures& figures = agent.figures;
    if (!token) {
      token = figures.poll();
      deadline = runtime.now + std::chrono::seconds(1);
    }
    return figures.has_answers(*token) || runtime.now >= deadline ? Progress::done
                                                                  : Progress::waiting;
  };
}

Task drain_stream(stream::StreamId id, std::string& error) {
  return [id, &error, deadline = std::optional<Instant>()](Runtime& runtime, Agent& agent) mutable {
    if (!deadline) deadline = runtime.now + std::chrono::seconds(5);
    if (agent.producers.is_idle(id)) return Progress::done;
    if (runtime.now < *deadline) return Progress::waiting;
    error = "a partition of the stream takes no messages at present";
    return Progress::done;
  };
}

Task connected_nodes(NodeSet& nodes) {
  return [&nodes](Agent& agent) {
    nodes = agent.switchboard.connected();
    return Progress::done;
  };
}

}  // namespace switchyard::node
