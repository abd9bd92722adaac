#include "dataplane/node/seats.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

using Is = record::ConsumerStatus::Is;

Seats::Seats(Agent& agent, Shard& shard)
    : agent_(agent), shard_(shard),
      last_number_(static_cast<std::uint32_t>(
          hash_of(bytes_of(shard.runtime.number_in_cluster()), agent.commons.incarnation))) {}

NodeId Seats::owner_of(stream::SubscriptionId id) const {
  return agent_.chart().leader_of(Unit::of_subscription(id));
}

void Seats::send(const record::Join& join) {
  const MemberId& seat = join.member;
  const frame::Join request{
      join.subscription,
      {seat.id.index, seat.id.generation, seat.epoch},
      join.credit.slots,
      static_cast<std::uint32_t>(std::min<std::size_t>(join.credit.bytes, UINT32_MAX))};
  if (!agent_.switchboard.call(owner_of(join.subscription), request))
    shard_.streaming.consumers.receive(record::ConsumerStatus{seat, {}, Is::moved});
}

void Seats::send(const record::Leave& leave) {
  agent_.switchboard.call(owner_of(leave.as.subscription),
                          frame::Leave{leave.as.subscription, leave.as.consumer});
}

void Seats::send(const record::Settle& settle) {
  agent_.switchboard.call(owner_of(settle.as.subscription),
                          frame::Settle{settle.as.subscription, settle.as.consumer, settle.tag.id,
                                        static_cast<std::uint64_t>(settle.outcome)});
}

void Seats::receive(const frame::Standing& standing) {
  const frame::Seat& seat = standing.seat;
  const auto is = static_cast<Is>(std::min(standing.is, static_cast<std::uint32_t>(Is::moved)));
  shard_.streaming.consumers.receive(
      record::ConsumerStatus{{{seat.index, seat.generation}, seat.visit, shard_.runtime.index},
                             {standing.subscription, standing.consumer},
                             is});
}

void Seats::receive(const frame::Lease& lease, Bytes packet) {
  const frame::Seat& seat = lease.seat;
  shard_.streaming.consumers.receive(
      record::Lease{{{seat.index, seat.generation}, seat.visit, shard_.runtime.index},
                    {lease.subscription, lease.consumer},
                    {lease.ticket},
                    lease.offset,
                    lease.time,
                    lease.attempt,
                    static_cast<std::uint16_t>(lease.partition),
                    static_cast<mqtt::Version>(lease.version)},
      packet);
}

void Seats::note_chart(const Chart& before) {
  shard_.streaming.consumers.note_moved([&](stream::SubscriptionId id) {
    return before.leader_of(Unit::of_subscription(id)) != owner_of(id);
  });
}

void Seats::note_disconnected(NodeId node) {
  shard_.streaming.consumers.note_moved(
      [&](stream::SubscriptionId id) { return owner_of(id) == node; });
}

void Seats::tell(const Caller& caller, const frame::Standing& standing, Is is) {
  agent_.switchboard.answer(caller,
                            frame::Standing{standing.subscription, standing.seat, standing.consumer,
                                            static_cast<std::uint32_t>(is)});
}

// One that this shard serves and that has no owner cannot run at all.
void Seats::receive(const Caller& caller, const frame::Join& join) {
  NamedOwner* const owner = shard_.streaming.named.wake(join.subscription);
  if (owner == nullptr)
    return tell(caller, {join.subscription, join.seat},
                agent_.serves(dead_letters_of(join.subscription)) ? Is::unknown : Is::moved);
  while (proxies_.contains(++last_number_)) {
  }
  const Entry entry =
      proxies_
          .emplace(last_number_, Proxy{caller, join.seat, join.subscription,
                                       decltype(Proxy::tickets)(shard_.runtime.pool)})
          .first;
  const std::optional<stream::ConsumerId> consumer =
      owner->join({{{last_number_}}, join.subscription, {join.slots, join.bytes}});
  if (consumer) {
    entry->second.consumer = *consumer;
  } else {
    proxies_.erase(entry);
  }
}

void Seats::send(const record::ConsumerStatus& standing) {
  const Proxy& proxy = proxies_.at(standing.member.id.index);
  tell(proxy.caller, {proxy.subscription, proxy.seat, standing.member.id.index}, standing.is);
}

void Seats::send(const record::Lease& lease, Bytes packet) {
  Proxy& proxy = proxies_.at(lease.member.id.index);
  proxy.tickets.emplace(lease.tag.id, lease.tag.bytes);
  agent_.switchboard.answer(
      proxy.caller,
      frame::Lease{proxy.subscription, proxy.seat, lease.tag.id, lease.offset, lease.time,
                   lease.member.id.index, lease.attempt, lease.partition,
                   static_cast<std::uint32_t>(lease.version)},
      packet);
}

Seats::Entry Seats::find(const Caller& caller, stream::SubscriptionId id, std::uint32_t number) {
  const auto entry = proxies_.find(number);
  return entry != proxies_.end() && entry->second.caller == caller &&
                 entry->second.subscription == id
             ? entry
             : proxies_.end();
}

void Seats::leave(Proxy& proxy) {
  if (!std::exchange(proxy.has_left, true))
    shard_.streaming.named.receive(record::Leave{{proxy.subscription, proxy.consumer}});
}

void Seats::receive(const Caller& caller, const frame::Leave& request) {
  const auto entry = find(caller, request.subscription, request.consumer);
  if (entry == proxies_.end()) return;
  leave(entry->second);
  if (entry->second.tickets.empty()) proxies_.erase(entry);
}

void Seats::receive(const Caller& caller, const frame::Settle& settle) {
  const auto entry = find(caller, settle.subscription, settle.consumer);
  if (entry == proxies_.end()) return;
  Proxy& proxy = entry->second;
  const auto ticket = proxy.tickets.find(settle.ticket);
  if (ticket == proxy.tickets.end()) return;
  const record::Settle own{{proxy.subscription, proxy.consumer},
                           {ticket->first, ticket->second},
                           static_cast<stream::Outcome>(settle.outcome)};
  proxy.tickets.erase(ticket);
  shard_.streaming.named.receive(own);
  if (proxy.has_left && proxy.tickets.empty()) proxies_.erase(entry);
}

void Seats::note_stopped(stream::SubscriptionId id) {
  std::erase_if(proxies_, [&](const auto& entry) {
    const Proxy& proxy = entry.second;
    if (proxy.subscription == id) tell(proxy.caller, {id, proxy.seat, entry.first}, Is::moved);
    return proxy.subscription == id;
  });
}

// The loss of a trunk is not the messages' fault, so it costs them no attempt.
void Seats::note_gone(const Caller& caller) {
  for (auto next = proxies_.begin(); next != proxies_.end();) {
    const Entry entry = next++;
    Proxy& proxy = entry->second;
    if (proxy.caller != caller) continue;
    leave(proxy);
    for (const auto& [id, bytes] : proxy.tickets)
      shard_.streaming.named.receive(record::Settle{
          {proxy.subscription, proxy.consumer}, {id, bytes}, stream::Outcome::unsent});
    proxies_.erase(entry);
  }
}

}  // namespace switchyard::node
