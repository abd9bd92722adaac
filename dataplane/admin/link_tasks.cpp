#include "dataplane/admin/link_tasks.h"

#include "dataplane/connections/connections.h"
#include "dataplane/connections/sender.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/session/route_table.h"
#include "dataplane/session/wire_filter.h"
#include "dataplane/streaming/streams.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {
namespace {

// A kind that is not named here stands for a reader.
bool has_reader(Route& route) {
  if (route.kind() == RouteKind::exception || route.kind() == RouteKind::named) return false;
  if (!is_for_subscribers(route.kind()) || route.subscribers().size() != 1) return true;
  return !access::is_own_user(route.subscribers()[0].session->acl.user());
}

void add_streams_and_views(Streams& streams, Views& views, FilterSummary& found) {
  for (const auto& [id, stream] : streams.directory().streams) {
    for (const std::string& key : stream->topics.keys()) found.add(key);
  }
  for (const auto& [id, live] : views.all()) {
    if (live.view == nullptr) continue;
    for (const std::string& key : live.view->keys()) found.add(key);
  }
}

}  // namespace

Task command::send_in_tunnel(TunnelId tunnel, std::string packets, bool is_last) {
  return [tunnel = std::move(tunnel), packets = std::move(packets), is_last](
             Runtime& runtime, Connections& connections, Sender& sender) {
    Connection* const connection =
        connections.all().find(ConnectionId{tunnel.index, tunnel.generation});
    if (connection == nullptr || !connection->is_open() ||
        connection->session->client_id.bytes() != tunnel.client_id) {
      if (!is_last) runtime.fabric.tunnels.post({tunnel});
      return Progress::done;
    }
    if (connection->output.size() > Tunnels::kMostUnsent) {
      connections.close(*connection, CloseCause::queue_overflow, "the link does not read");
      return Progress::done;
    }
    // As replies they would stop the reading of a slow link, which would then seem silent.
    if (!packets.empty()) connection->output.append(packets);
    sender.touch(*connection);
    if (is_last) connections.close(*connection, CloseCause::client_disconnected);
    return Progress::done;
  };
}

Task command::adopt_own_client(std::function<io::Handle()> take_socket, std::string connect) {
  return [take_socket = std::move(take_socket), connect = std::move(connect)](
             Runtime& runtime, Connections& connections) {
    if (runtime.is_stopping()) return Progress::done;
    runtime.fabric.connections.fetch_add(1, std::memory_order_relaxed);
    connections.receive({take_socket(), {.is_home = true, .is_own = true}}, connect);
    return Progress::done;
  };
}

Task command::set_spool_gate(SpoolGate gate) {
  return [gate = std::move(gate)](Runtime& runtime) mutable {
    runtime.fabric.tunnels.spool_gate = std::move(gate);
    return Progress::done;
  };
}

Task command::end_own_session(std::string client_id) {
  return [client_id = std::move(client_id)](Sessions& sessions) {
    Session* const session = sessions.find(client_id);
    if (session != nullptr && access::is_own_user(session->acl.user()))
      sessions.expel(*session, CloseCause::administrative_action, "there are no links");
    return Progress::done;
  };
}

Task command::survey_filters(std::shared_ptr<FilterSurvey> survey) {
  return [survey = std::move(survey), next = std::uint32_t{0}, parsed = WireFilter()](
             Runtime& runtime, Forwarding* const& forwarding, RouteTable& routes, Streams& streams,
             Views& views) mutable {
    constexpr std::size_t kRoutesATurn = 128;
    FilterSummary& found = survey->found[runtime.index];
    std::size_t visited = 0;
    const bool is_done = routes.visit_some(next, [&](Route& route) {
      if (has_reader(route) && parsed.parse(route.name(), matcher::Dialect::mqtt) == nullptr)
        found.add(parsed.filter().key().bytes);
      return ++visited < kRoutesATurn;
    });
    if (!is_done) return Progress::working;
    if (runtime.index == 0) add_streams_and_views(streams, views, found);
    if (forwarding) forwarding->summarise_filters(found);
    if (--survey->shards_left == 0) runtime.fabric.tunnels.doorbell.ring();
    return Progress::done;
  };
}

}  // namespace switchyard
