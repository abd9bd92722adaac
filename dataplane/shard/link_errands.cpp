#include "dataplane/shard/link_errands.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

void post_piece(Tunnels& tunnels, TunnelPiece piece) {
  tunnels.unread.fetch_add(piece.footprint(), std::memory_order_relaxed);
  tunnels.pieces.post(std::move(piece));
  tunnels.doorbell.ring();
}

// A kind that is not named here stands for a reader.
bool has_reader(Route& route) {
  if (route.kind() == RouteKind::exception || route.kind() == RouteKind::named) return false;
  if (!is_for_subscribers(route.kind()) || route.subscribers().size() != 1) return true;
  return !access::is_own_user(route.subscribers()[0].session->acl.user());
}

void add_streams_and_views(const Shard& shard, FilterSummary& found) {
  for (const auto& [id, stream] : shard.streams.directory().streams) {
    for (const std::string& key : stream->topics.keys()) found.add(key);
  }
  for (const auto& [id, live] : shard.views.all()) {
    if (live.view == nullptr) continue;
    for (const std::string& key : live.view->keys()) found.add(key);
  }
}

}  // namespace

bool take_tunnel_packet(Shard& shard, Connection& connection, const mqtt::Frame& frame) {
  Tunnels& tunnels = shard.fabric.tunnels;
  const Bytes body = frame.body();
  if (!body.starts_with(kTunnelMark) || body == kTunnelMark || !tunnels.is_open.load())
    return false;
  const Session& session = *connection.session;
  // Only the links' thread knows which links are older than the need for a grant.
  const bool may_pass = tunnels.has_links_without_grants.load()
                            ? session.acl.on_read(access::kLinkingTopic).allowed
                            : access::may_link(session.acl);
  if (!may_pass) {
    shard.recent.note_denial(shard.now, "subscribe", kNeedsLinkingGrant, session,
                             access::kLinkingTopic);
    shard.connections.close(connection, CloseCause::not_authorized, kNeedsLinkingGrant);
  } else if (tunnels.unread.load(std::memory_order_relaxed) > Tunnels::kMostUnread) {
    shard.connections.close(connection, CloseCause::memory_exhausted,
                            "too much from other sites is waiting to be read");
  } else {
    const ConnectionId id = id_of(connection);
    post_piece(tunnels,
               {{shard.index, id.index, id.generation, std::string(session.client_id.bytes())},
                session.acl.shared_user(),
                std::string(body.substr(kTunnelMark.size()))});
  }
  return true;
}

mqtt::Fault link_refusal(Shard& shard, const Session& session, const Run& run) {
  if (!access::is_own_user(session.acl.user())) return {};
  const SpoolGate& gate = shard.fabric.tunnels.spool_gate;
  if (!gate && !run.is_large()) return {};
  for (Bytes packets = run.packets; !packets.empty();) {
    const mqtt::Publish fields = fields_of(mqtt::take_frame(packets).packet, run.version);
    const std::size_t size = mqtt::encoded_size(fields, mqtt::Version::v5);
    if (size > kLargestLinkMessage)
      return {mqtt::Reason::quota_exceeded, "the message is too large to cross a link"};
    if (const char* const objection = gate ? gate(fields.topic, size) : nullptr)
      return {mqtt::Reason::quota_exceeded, objection};
  }
  return {};
}

Task command::send_in_tunnel(TunnelId tunnel, std::string packets, bool is_last) {
  return [tunnel = std::move(tunnel), packets = std::move(packets), is_last](Shard& shard) {
    Connection* const connection =
        shard.connections.all().find(ConnectionId{tunnel.index, tunnel.generation});
    if (connection == nullptr || !connection->is_open() ||
        connection->session->client_id.bytes() != tunnel.client_id) {
      if (!is_last) post_piece(shard.fabric.tunnels, {tunnel});
      return Progress::done;
    }
    if (connection->output.size() > Tunnels::kMostUnsent) {
      shard.connections.close(*connection, CloseCause::queue_overflow, "the link does not read");
      return Progress::done;
    }
    // As replies they would stop the reading of a slow link, which would then seem silent.
    if (!packets.empty()) connection->output.append(packets);
    shard.sender.touch(*connection);
    if (is_last) shard.connections.close(*connection, CloseCause::client_disconnected);
    return Progress::done;
  };
}

Task command::adopt_own_client(std::function<io::Handle()> take_socket, std::string connect) {
  return [take_socket = std::move(take_socket), connect = std::move(connect)](Shard& shard) {
    if (shard.shutdown.has_begun()) return Progress::done;
    shard.fabric.connections.fetch_add(1, std::memory_order_relaxed);
    shard.connections.receive({take_socket(), {.is_home = true, .is_own = true}}, connect);
    return Progress::done;
  };
}

Task command::set_spool_gate(SpoolGate gate) {
  return [gate = std::move(gate)](Shard& shard) mutable {
    shard.fabric.tunnels.spool_gate = std::move(gate);
    return Progress::done;
  };
}

Task command::end_own_session(std::string client_id) {
  return [client_id = std::move(client_id)](Shard& shard) {
    Session* const session = shard.sessions.find(client_id);
    if (session != nullptr && access::is_own_user(session->acl.user()))
      shard.sessions.expel(*session, CloseCause::administrative_action, "there are no links");
    return Progress::done;
  };
}

Task command::survey_filters(std::shared_ptr<FilterSurvey> survey) {
  return [survey = std::move(survey), next = std::uint32_t{0},
          parsed = WireFilter()](Shard& shard) mutable {
    constexpr std::size_t kRoutesATurn = 128;
    FilterSummary& found = survey->found[shard.index];
    std::size_t visited = 0;
    const bool is_done = shard.routes.visit_some(next, [&](Route& route) {
      if (has_reader(route) && parsed.parse(route.name(), matcher::Dialect::mqtt) == nullptr)
        found.add(parsed.filter().key().bytes);
      return ++visited < kRoutesATurn;
    });
    if (!is_done) return Progress::working;
    if (shard.index == 0) add_streams_and_views(shard, found);
    if (shard.peers) shard.peers->summarise_filters(found);
    if (--survey->shards_left == 0) shard.fabric.tunnels.doorbell.ring();
    return Progress::done;
  };
}

}  // namespace switchyard
