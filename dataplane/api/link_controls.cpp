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
  fabric_.post(tunnel.shard, order::send_in_tunnel(tunnel, std::move(packets), is_last));
}

Result<Descriptor> LinkControls::connect_own(Bytes client_id, std::string connect) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
    return system_error("cannot make a pair of sockets", errno);
  fabric_.post(fabric_.owner_of(client_id),
               order::adopt_own_client(Descriptor(ends[0]), std::move(connect)));
  return Descriptor(ends[1]);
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
    fabric_.post(shard, order::survey_filters(survey));
  return survey;
}

}  // namespace switchyard
