#include "dataplane/node/interests.h"

#include "dataplane/node/agent.h"
#include "dataplane/values/filter_summary.h"

namespace switchyard::node {

const char* Interests::receive(const Greeting& guest, const Caller& caller, Bytes request) {
  using namespace frame;
  Source& source =
      sources_
          .try_emplace(source_of(guest), shard_.runtime.pool, shard_.runtime.fabric.settings.seed)
          .first->second;
  source.greeting = guest;
  switch (type_of(request)) {
    case Type::want: return take_want(source, body_of<Want>(request), tail_of<Want>(request));
    case Type::members:
      return take_members(source, body_of<Members>(request).counts, tail_of<Members>(request));
    case Type::sync: take_sync(source, caller, body_of<Sync>(request)); break;
    case Type::recount: ++source.recount; break;
    case Type::ready: source.is_ready = true; break;
    default: break;
  }
  return nullptr;
}

void Interests::change_route(const Source& source, Bytes entry, bool insert) {
  const auto kind = static_cast<RouteKind>(entry[0]);
  shard_.runtime.outbox.change_route(
      RouteAddress::of_node(kind, source.greeting.node, source.greeting.shard), {entry.substr(1)},
      insert);
}

const char* Interests::take_want(Source& source, const frame::Want& want, Bytes name) {
  if (name.size() > 2 * std::size_t{UINT16_MAX} ||
      parsed_.parse(name, matcher::Dialect::mqtt) != nullptr)
    return "a filter is malformed";
  entry_
      .assign(1, static_cast<char>(want.is_stored != 0 ? RouteKind::durable_node : RouteKind::node))
      .append(parsed_.filter().key().bytes);
  auto found = source.filters.find(Bytes(entry_));
  if (found == source.filters.end()) {
    if (want.is_on == 0) return nullptr;
    found = source.filters.add(entry_);
    change_route(source, entry_, true);
  }
  Filter& filter = found->second;
  if (std::exchange(filter.recount, source.recount) != source.recount) filter.count = 0;
  if (want.is_on != 0) {
    ++filter.count;
  } else if (filter.count <= 1) {
    change_route(source, entry_, false);
    source.filters.erase(found);
  } else {
    --filter.count;
  }
  return nullptr;
}

const char* Interests::take_members(Source& source, const MemberCounts& counts, Bytes name) {
  if (name.size() > 2 * std::size_t{UINT16_MAX} ||
      parsed_.parse(name, matcher::Dialect::mqtt) != nullptr || !parsed_.is_shared() ||
      parsed_.name() != name)
    return "a group's name is malformed";
  if (counts[0] != 0) {
    source.groups.add(name)->second = source.recount;
  } else if (const auto found = source.groups.find(name); found != source.groups.end()) {
    source.groups.erase(found);
  } else {
    return nullptr;
  }
  tell_owner(source, counts, name);
  return nullptr;
}

void Interests::tell_owner(Source& source, const MemberCounts& counts, Bytes name) {
  const ShardIndex owner = shard_.runtime.fabric.owner_of(name);
  source.owners_told.insert(owner);
  shard_.runtime.outbox.send(
      owner,
      record::Membership{
          RouteAddress::of_node(RouteKind::node, source.greeting.node, source.greeting.shard),
          counts},
      name);
}

void Interests::forget_uncounted(Source& source) {
  std::erase_if(source.filters, [&](const auto& entry) {
    if (entry.second.recount != source.recount) change_route(source, entry.first, false);
    return entry.second.recount != source.recount;
  });
  std::erase_if(source.groups, [&](const auto& entry) {
    if (entry.second != source.recount) tell_owner(source, {}, entry.first);
    return entry.second != source.recount;
  });
}

void Interests::take_sync(Source& source, const Caller& caller, const frame::Sync& sync) {
  if (sync.ends_recount != 0) forget_uncounted(source);
  const AckToken token = shard_.runtime.aggregators.open_for(
      {}, [this, caller, sync, number = source_of(source.greeting)](mqtt::Fault) {
        if (const auto still = sources_.find(number); still != sources_.end())
          still->second.is_in_force |= sync.ends_recount != 0;
        agent_.switchboard.answer(caller, frame::Synced{sync.ticket});
      });
  for (const ShardIndex owner : std::exchange(source.owners_told, {})) {
    shard_.runtime.acks.expect(token);
    shard_.runtime.outbox.send(owner, Owed{Purpose::probe, token});
  }
  receive_probe(token);
}

bool Interests::is_ready(std::uint32_t source) const {
  const auto found = sources_.find(source);
  return found != sources_.end() && found->second.is_ready && found->second.is_in_force;
}

void Interests::summarise(FilterSummary& summary) const {
  WireFilter group;
  for (const auto& [number, source] : sources_) {
    for (const auto& [entry, filter] : source.filters) summary.add(Bytes(entry).substr(1));
    for (const auto& [name, recount] : source.groups) {
      if (group.parse(name, matcher::Dialect::mqtt) == nullptr)
        summary.add(group.filter().key().bytes);
    }
  }
}

// Those of a node that has restarted stay until it replaces them.
void Interests::tick() {
  const Chart& chart = agent_.chart();
  for (auto next = sources_.begin(); next != sources_.end();) {
    const auto each = next++;
    const Greeting& greeting = each->second.greeting;
    if (agent_.switchboard.hosts(each->first) ||
        (chart.live.contains(greeting.node) &&
         greeting.shard < chart.members[greeting.node].shards))
      continue;
    ++each->second.recount;
    forget_uncounted(each->second);
    sources_.erase(each);
  }
}

std::size_t Interests::advance() {
  std::size_t work = 0;
  for (; !probes_.empty() && shard_.runtime.outbox.is_done(probes_.front().first); ++work) {
    shard_.runtime.acks.report(probes_.front().second, {});
    probes_.pop_front();
  }
  return work;
}

}  // namespace switchyard::node
