#include "dataplane/forwarding/remote_interests.h"

#include "dataplane/values/filter_summary.h"

namespace switchyard::cluster {

RemoteInterests::Source* RemoteInterests::source_for(const Caller& caller, frame::Origin origin) {
  const bool is_of_a_shard = origin.partition == origin.kOwn;
  const PeerIdentity peer = is_of_a_shard ? peers_.identity_of(caller) : PeerIdentity();
  const RouteAddress route = is_of_a_shard
                                 ? RouteAddress::numbered(RouteKind::node, source_of(peer))
                                 : RouteAddress::numbered(RouteKind::partition, origin.partition);
  Source& source = sources_.try_emplace(route.value(), runtime_.pool, runtime_.fabric.settings.seed)
                       .first->second;
  if (!is_of_a_shard && origin.epoch < source.epoch) return nullptr;
  source.route = route;
  source.identity = peer;
  source.epoch = origin.epoch;
  return &source;
}

void RemoteInterests::receive(const Caller& caller, const frame::Recount& recount) {
  if (Source* const source = source_for(caller, recount.origin)) {
    ++source->recount;
    source->is_counting = true;
  }
}

void RemoteInterests::change_route(const Source& source, Bytes key, bool insert) {
  runtime_.outbox.change_route(source.route, {key}, insert);
}

const char* RemoteInterests::receive(const Caller& caller, const frame::Interest& interest,
                                     Bytes name) {
  Source* const from = source_for(caller, interest.origin);
  if (from == nullptr) return nullptr;
  Source& source = *from;
  if (name.size() > 2 * std::size_t{UINT16_MAX} ||
      parsed_.parse(name, matcher::Dialect::mqtt) != nullptr)
    return "a filter is malformed";
  const Bytes key = parsed_.filter().key().bytes;
  auto found = source.filters.find(key);
  if (found == source.filters.end()) {
    if (interest.is_on == 0) return nullptr;
    found = source.filters.add(key);
    change_route(source, key, true);
  }
  Filter& filter = found->second;
  if (std::exchange(filter.recount, source.recount) != source.recount) filter.count = 0;
  if (interest.is_on != 0) {
    ++filter.count;
  } else if (filter.count <= 1 && source.is_counting) {
    filter = {0, source.recount - 1};  // Another filter with this key may be yet to come.
  } else if (filter.count <= 1) {
    change_route(source, key, false);
    source.filters.erase(found);
  } else {
    --filter.count;
  }
  return nullptr;
}

const char* RemoteInterests::receive(const Caller& caller, const frame::Members& members,
                                     Bytes name) {
  Source* const from = source_for(caller, members.origin);
  if (from == nullptr) return nullptr;
  Source& source = *from;
  if (name.size() > 2 * std::size_t{UINT16_MAX} ||
      parsed_.parse(name, matcher::Dialect::mqtt) != nullptr || !parsed_.is_shared() ||
      parsed_.name() != name)
    return "a group's name is malformed";
  if (members.counts[0] != 0) {
    source.groups.add(name)->second = source.recount;
  } else if (const auto found = source.groups.find(name); found != source.groups.end()) {
    source.groups.erase(found);
  } else {
    return nullptr;
  }
  tell_owner(source, members.counts, name);
  return nullptr;
}

void RemoteInterests::tell_owner(Source& source, const MemberCounts& counts, Bytes name) {
  const ShardIndex owner = runtime_.fabric.owner_of(name);
  source.owners_told.insert(owner);
  runtime_.outbox.send(owner, record::Membership{source.route, counts}, name);
}

void RemoteInterests::forget_uncounted(Source& source) {
  std::erase_if(source.filters, [&](const auto& entry) {
    if (entry.second.recount != source.recount) change_route(source, entry.first, false);
    return entry.second.recount != source.recount;
  });
  std::erase_if(source.groups, [&](const auto& entry) {
    if (entry.second != source.recount) tell_owner(source, {}, entry.first);
    return entry.second != source.recount;
  });
}

void RemoteInterests::receive(const Caller& caller, const frame::Sync& sync) {
  Source* const from = source_for(caller, sync.origin);
  if (from == nullptr) return;
  Source& source = *from;
  if (sync.ends_recount != 0) forget_uncounted(source);
  source.is_counting &= sync.ends_recount == 0;
  const AckToken token =
      runtime_.aggregators.open_for({}, [this, caller, sync, route = source.route](mqtt::Fault) {
        if (const auto still = sources_.find(route.value()); still != sources_.end())
          still->second.is_in_force |= sync.ends_recount != 0;
        if (route.kind() == RouteKind::partition && sync.lease != 0)
          note_known(route.partition(), sync.lease);
        peers_.answer(caller, frame::Synced{sync.origin, sync.ticket, recovery_.is_over()});
      });
  for (const ShardIndex owner : std::exchange(source.owners_told, {})) {
    runtime_.acks.expect(token);
    runtime_.outbox.send(owner, RouteProbe{token});
  }
  receive(RouteProbe{token});
}

// A leader may hear of this node's lease before the node does, or after it has taken another.
void RemoteInterests::note_known(std::uint8_t partition, std::int64_t lease) {
  promises_[partition] = lease;
  if (lease == peers_.lease())
    peers_.node_state.routes_known_under[partition].store(lease, std::memory_order_release);
}

void RemoteInterests::note_metadata(const ClusterMetadata& /*before*/) {
  for (const auto& [partition, lease] : promises_) note_known(partition, lease);
}

bool RemoteInterests::is_ready(std::uint32_t source) const {
  const auto found = sources_.find(RouteAddress::numbered(RouteKind::node, source).value());
  return found != sources_.end() && found->second.is_ready && found->second.is_in_force;
}

void RemoteInterests::summarise(FilterSummary& summary) const {
  WireFilter group;
  for (const auto& [number, source] : sources_) {
    for (const auto& [entry, filter] : source.filters) summary.add(Bytes(entry));
    for (const auto& [name, recount] : source.groups) {
      if (group.parse(name, matcher::Dialect::mqtt) == nullptr)
        summary.add(group.filter().key().bytes);
    }
  }
}

// The filters of a node that has restarted stay until it replaces them.
void RemoteInterests::tick() {
  const ClusterMetadata& metadata = peers_.metadata();
  for (auto next = sources_.begin(); next != sources_.end();) {
    const auto each = next++;
    const PeerIdentity& identity = each->second.identity;
    if (each->second.route.kind() == RouteKind::partition || peers_.hosts(source_of(identity)) ||
        (metadata.live.contains(identity.node) &&
         identity.shard < metadata.members[identity.node].shards))
      continue;
    ++each->second.recount;
    forget_uncounted(each->second);
    sources_.erase(each);
  }
}

std::size_t RemoteInterests::advance() {
  std::size_t work = 0;
  for (; !probes_.empty() && runtime_.outbox.is_done(probes_.front().first); ++work) {
    runtime_.acks.report(probes_.front().second, {});
    probes_.pop_front();
  }
  return work;
}

}  // namespace switchyard::cluster
