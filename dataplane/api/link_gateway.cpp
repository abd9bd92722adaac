#include "dataplane/api/link_gateway.h"

#include <sys/socket.h>

#include <cerrno>

#include "dataplane/admin/commands.h"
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

template <typename Input>
std::vector<Input> take_input(Tunnels& tunnels, Mailbox<Input>& mailbox) {
  std::vector<Input> taken;
  mailbox.take_all(taken);
  for (const Input& each : taken)
    tunnels.unread.fetch_sub(each.footprint(), std::memory_order_relaxed);
  return taken;
}

}  // namespace

void LinkGateway::set_open(bool is_open) { fabric_.tunnels.is_open.store(is_open); }
std::size_t LinkGateway::shards() const { return fabric_.shards(); }
std::size_t LinkGateway::owner_of(Bytes topic) const { return fabric_.owner_of(topic); }
Limits LinkGateway::limits() const { return fabric_.limits(); }
Doorbell& LinkGateway::doorbell() { return fabric_.tunnels.doorbell; }
void LinkGateway::wake() { doorbell().ring(); }

bool LinkGateway::has_input() const {
  return fabric_.tunnels.pieces.has_mail() || fabric_.tunnels.node_messages.has_mail();
}

void LinkGateway::admit_without_grants(bool admits) {
  fabric_.tunnels.has_links_without_grants.store(admits);
}

std::vector<TunnelPiece> LinkGateway::take_pieces() {
  return take_input(fabric_.tunnels, fabric_.tunnels.pieces);
}

std::vector<NodeMessage> LinkGateway::take_node_messages() {
  return take_input(fabric_.tunnels, fabric_.tunnels.node_messages);
}

void LinkGateway::send(const TunnelId& tunnel, std::string packets, bool is_last) {
  fabric_.post(tunnel.shard, [tunnel, packets = std::move(packets), is_last](
                                 Runtime& runtime, Connections& connections, Sender& sender) {
    Connection* const connection =
        connections.all().find(ConnectionId{tunnel.index, tunnel.generation});
    if (connection == nullptr || !connection->is_open() ||
        connection->session->client_id.bytes() != tunnel.client_id) {
      if (!is_last) runtime.fabric.tunnels.post({tunnel});
      return;
    }
    if (connection->output.size() > Tunnels::kMostUnsent) {
      connections.close(*connection, CloseCause::queue_overflow, "the link does not read");
      return;
    }
    // As replies they would stop the reading of a slow link, which would then seem silent.
    if (!packets.empty()) connection->output.append(packets);
    sender.touch(*connection);
    if (is_last) connections.close(*connection, CloseCause::client_disconnected);
  });
}

Result<Descriptor> LinkGateway::connect_own(Bytes client_id, std::string connect) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
    return system_error("cannot make a pair of sockets", errno);
  const auto take_socket = [socket = std::make_shared<Descriptor>(ends[0])] {
    return io::Handle{socket->release()};
  };
  fabric_.post(fabric_.home_of(client_id),
               command::adopt_own_client(take_socket, std::move(connect)));
  return Descriptor(ends[1]);
}

void LinkGateway::end_own_session(const std::string& client_id) {
  fabric_.post(fabric_.home_of(client_id), [client_id](Sessions& sessions) {
    Session* const session = sessions.find(client_id);
    if (session != nullptr && access::is_own_user(session->acl.user()))
      sessions.expel(*session, CloseCause::administrative_action, "there are no links");
  });
}

void LinkGateway::set_spool_gate(Bytes client_id, SpoolGate gate) {
  fabric_.post(fabric_.home_of(client_id), [gate = std::move(gate)](Runtime& runtime) mutable {
    runtime.fabric.tunnels.spool_gate = std::move(gate);
  });
}

void LinkGateway::set_has_links(bool has_links) {
  if (fabric_.tunnels.retained_changes.empty())
    fabric_.tunnels.retained_changes.resize(fabric_.shards());
  fabric_.tunnels.has_links.store(has_links);
}

// A subscriber who joins a route of the links' own session changes nothing in the trie.
bool LinkGateway::take_route_changes() {
  const std::uint64_t subscriptions = fabric_.total(Stat::subscriptions);
  const bool has_other_count = std::exchange(subscriptions_, subscriptions) != subscriptions;
  return fabric_.tunnels.have_routes_changed.exchange(false) || has_other_count;
}

std::shared_ptr<const FilterSurvey> LinkGateway::begin_survey() {
  const auto survey = std::make_shared<FilterSurvey>(fabric_.shards());
  const Task task = [survey, next = std::uint32_t{0}, parsed = WireFilter()](
                        Runtime& runtime, Forwarding* const& forwarding, RouteTable& routes,
                        Streams& streams, Views& views) mutable {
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
  for (std::size_t shard = 0; shard < shards(); ++shard) fabric_.post(shard, task);
  return survey;
}

}  // namespace switchyard
