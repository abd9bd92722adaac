#include "dataplane/api/link_controls.h"

#include <sys/socket.h>

#include <cerrno>

namespace switchyard {

std::vector<TunnelPiece> LinkControls::take_pieces() {
  std::vector<TunnelPiece> pieces;
  tunnels_.pieces.take_all(pieces);
  for (const TunnelPiece& piece : pieces)
    tunnels_.unread.fetch_sub(piece.footprint(), std::memory_order_relaxed);
  return pieces;
}

void LinkControls::send(const TunnelId& tunnel, std::string packets, bool is_last) {
  fabric_.post(tunnel.shard, command::send_in_tunnel(tunnel, std::move(packets), is_last));
}

Result<Descriptor> LinkControls::connect_own(Bytes client_id, std::string connect) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
    return system_error("cannot make a pair of sockets", errno);
  const auto take_socket = [socket = std::make_shared<Descriptor>(ends[0])] {
    return io::Handle{socket->release()};
  };
  fabric_.post(fabric_.owner_of(client_id),
               command::adopt_own_client(take_socket, std::move(connect)));
  return Descriptor(ends[1]);
}

void LinkControls::end_own_session(const std::string& client_id) {
  fabric_.post(fabric_.owner_of(client_id), command::end_own_session(client_id));
}

void LinkControls::set_spool_gate(Bytes client_id, SpoolGate gate) {
  fabric_.post(fabric_.owner_of(client_id), command::set_spool_gate(std::move(gate)));
}

void LinkControls::publish_marker(Bytes client_id, std::string payload) {
  fabric_.post(fabric_.owner_of(client_id), command::publish_marker(std::move(payload)));
}

void LinkControls::set_has_links(bool has_links) {
  if (tunnels_.retained_changes.empty()) tunnels_.retained_changes.resize(fabric_.shards());
  tunnels_.has_links.store(has_links);
}

void LinkControls::begin_query(const std::shared_ptr<RetainedQuery>& query) {
  tunnels_.has_retained_changed.store(false);
  for (std::size_t shard = 0; shard < fabric_.shards(); ++shard)
    fabric_.post(shard, command::query_retained(query));
}

// A subscriber who joins a route of the links' own session changes nothing in the trie.
bool LinkControls::take_route_changes() {
  const std::uint64_t subscriptions = fabric_.total(Stat::subscriptions);
  const bool has_other_count = std::exchange(subscriptions_, subscriptions) != subscriptions;
  return tunnels_.have_routes_changed.exchange(false) || has_other_count;
}

std::shared_ptr<const FilterSurvey> LinkControls::begin_survey() {
  const auto survey = std::make_shared<FilterSurvey>(fabric_.shards());
  for (std::size_t shard = 0; shard < fabric_.shards(); ++shard)
    fabric_.post(shard, command::survey_filters(survey));
  return survey;
}

}  // namespace switchyard
