#include "dataplane/forwarding/remote_interests.h"

#include "dataplane/values/filter_summary.h"

namespace switchyard::cluster {

RemoteInterests::Source& RemoteInterests::source_for(const Caller& caller) {
  const PeerIdentity& peer = peers_.identity_of(caller);
  Source& source =
      sources_.try_emplace(source_of(peer), runtime_.pool, runtime_.fabric.settings.seed)
          .first->second;
  source.identity = peer;
  return source;
}

void RemoteInterests::change_route(const Source& source, Bytes entry, bool insert) {
  const auto kind = static_cast<RouteKind>(entry[0]);
  runtime_.outbox.change_route(
      RouteAddress::of_node(kind, source.identity.node, source.identity.shard), {entry.substr(1)},
      insert);
}

const char* RemoteInterests::receive(const Caller& caller, const frame::Interest& interest,
                                     Bytes name) {
  Source& source = source_for(caller);
  if (name.size() > 2 * std::size_t{UINT16_MAX} ||
      parsed_.parse(name, matcher::Dialect::mqtt) != nullptr)
    return "a filter is malformed";
  entry_
      .assign(
          1, static_cast<char>(interest.is_stored != 0 ? RouteKind::durable_node : RouteKind::node))
      .append(parsed_.filter().key().bytes);
  auto found = source.filters.find(Bytes(entry_));
  if (found == source.filters.end()) {
    if (interest.is_on == 0) return nullptr;
    found = source.filters.add(entry_);
    change_route(source, entry_, true);
  }
  Filter& filter = found->second;
  if (std::exchange(filter.recount, source.recount) != source.recount) filter.count = 0;
  if (interest.is_on != 0) {
    ++filter.count;
  } else if (filter.count <= 1) {
    change_route(source, entry_, false);
    source.filters.erase(found);
  } else {
    --filter.count;
  }
  return nullptr;
}

const char* RemoteInterests::receive(const Caller& caller, const frame::Members& members,
                                     Bytes name) {
  Source& source = source_for(caller);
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
  runtime_.outbox.send(
      owner,
      record::Membership{
          RouteAddress::of_node(RouteKind::node, source.identity.node, source.identity.shard),
          counts},
      name);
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
  Source& source = source_for(caller);
  if (sync.ends_recount != 0) forget_uncounted(source);
  const AckToken token = runtime_.aggregators.open_for(
      {}, [this, caller, sync, number = source_of(source.identity)](mqtt::Fault) {
        if (const auto still = sources_.find(number); still != sources_.end())
          still->second.is_in_force |= sync.ends_recount != 0;
        peers_.answer(caller, frame::Synced{sync.ticket});
      });
  for (const ShardIndex owner : std::exchange(source.owners_told, {})) {
    runtime_.acks.expect(token);
    runtime_.outbox.send(owner, RouteProbe{token});
  }
  receive(RouteProbe{token});
}

bool RemoteInterests::is_ready(std::uint32_t source) const {
  const auto found = sources_.find(source);
  return found != sources_.end() && found->second.is_ready && found->second.is_in_force;
}

void RemoteInterests::summarise(FilterSummary& summary) const {
  WireFilter group;
  for (const auto& [number, source] : sources_) {
    for (const auto& [entry, filter] : source.filters) summary.add(Bytes(entry).substr(1));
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
    if (peers_.hosts(each->first) || (metadata.live.contains(identity.node) &&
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
