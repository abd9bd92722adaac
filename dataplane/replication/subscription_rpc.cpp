#include "dataplane/replication/subscription_rpc.h"

#include "dataplane/replication/replicas.h"

namespace switchyard::cluster {

namespace {

// A watch may rightly take longer. It is then simply asked again.
constexpr Duration kLongestFetch = std::chrono::seconds(10);

ReplicaGroup group_of(const record::Fetch& asked) {
  return asked.fetch.source == stream::kDeadLetters
             ? ReplicaGroup::of_subscription(asked.subscription)
             : ReplicaGroup{asked.stream, asked.fetch.source};
}

}  // namespace

using Is = record::ConsumerStatus::Is;

NodeId SubscriptionRpc::owner_of(stream::SubscriptionId id) const {
  return peers_.metadata().leader_of(ReplicaGroup::of_subscription(id));
}

void SubscriptionRpc::send(const record::Join& join) {
  const MemberId& address = join.member;
  const frame::Join request{
      join.subscription,
      {address.id.index, address.id.generation, address.epoch},
      join.credit.slots,
      static_cast<std::uint32_t>(std::min<std::size_t>(join.credit.bytes, UINT32_MAX))};
  if (!peers_.call(owner_of(join.subscription), request))
    consumers_.receive(record::ConsumerStatus{address, {}, Is::moved});
}

void SubscriptionRpc::send(const record::Leave& leave) {
  peers_.call(owner_of(leave.as.subscription),
              frame::Leave{leave.as.subscription, leave.as.consumer});
}

void SubscriptionRpc::send(const record::Settle& settle) {
  peers_.call(owner_of(settle.as.subscription),
              frame::Settle{settle.as.subscription, settle.as.consumer, settle.tag.id,
                            static_cast<std::uint64_t>(settle.outcome)});
}

void SubscriptionRpc::receive(NodeId /*node*/, const frame::JoinResult& result) {
  const frame::ConsumerKey& address = result.address;
  const auto is = static_cast<Is>(std::min(result.is, static_cast<std::uint32_t>(Is::moved)));
  consumers_.receive(
      record::ConsumerStatus{{{address.index, address.generation}, address.visit, runtime_.index},
                             {result.subscription, result.consumer},
                             is});
}

void SubscriptionRpc::receive(NodeId /*node*/, const frame::Lease& lease, Bytes packet) {
  const frame::ConsumerKey& address = lease.address;
  consumers_.receive(
      record::Lease{{{address.index, address.generation}, address.visit, runtime_.index},
                    {lease.subscription, lease.consumer},
                    {lease.ticket},
                    lease.offset,
                    lease.time,
                    lease.attempt,
                    static_cast<std::uint16_t>(lease.partition),
                    static_cast<mqtt::Version>(lease.version)},
      packet);
}

void SubscriptionRpc::note_metadata(const ClusterMetadata& before) {
  review_fetches();
  consumers_.note_moved([&](stream::SubscriptionId id) {
    return before.leader_of(ReplicaGroup::of_subscription(id)) != owner_of(id);
  });
}

void SubscriptionRpc::note_disconnected(NodeId node) {
  review_fetches();
  consumers_.note_moved([&](stream::SubscriptionId id) { return owner_of(id) == node; });
}

void SubscriptionRpc::tick() {
  review_fetches();
  consumers_.retry_moved();
}

void SubscriptionRpc::tell(const Caller& caller, frame::JoinResult result, Is is) {
  result.is = static_cast<std::uint32_t>(is);
  peers_.answer(caller, result);
}

// A subscription that this shard serves and that has no owner cannot run at all.
void SubscriptionRpc::receive(const Caller& caller, const frame::Join& join) {
  NamedOwner* const owner = named_.wake(join.subscription);
  if (owner == nullptr)
    return tell(caller, {join.subscription, join.address},
                replicas_.serves(dead_letters_of(join.subscription)) ? Is::unknown : Is::moved);
  while (proxies_.contains(++last_number_)) {
  }
  Proxy proxy{caller, join.address, join.subscription, decltype(Proxy::tickets)(runtime_.pool)};
  const Entry entry = proxies_.emplace(last_number_, std::move(proxy)).first;
  const std::optional<stream::ConsumerId> consumer =
      owner->join({{{last_number_}}, join.subscription, {join.slots, join.bytes}});
  if (consumer) {
    entry->second.consumer = *consumer;
  } else {
    proxies_.erase(entry);
  }
}

void SubscriptionRpc::send(const record::ConsumerStatus& status) {
  const Proxy& proxy = proxies_.at(status.member.id.index);
  tell(proxy.caller, {proxy.subscription, proxy.address, status.member.id.index}, status.is);
}

void SubscriptionRpc::send(const record::Lease& lease, Bytes packet) {
  Proxy& proxy = proxies_.at(lease.member.id.index);
  proxy.tickets.emplace(lease.tag.id, lease.tag.bytes);
  peers_.answer(proxy.caller,
                frame::Lease{proxy.subscription, proxy.address, lease.tag.id, lease.offset,
                             lease.time, lease.member.id.index, lease.attempt, lease.partition,
                             static_cast<std::uint32_t>(lease.version)},
                packet);
}

SubscriptionRpc::Entry SubscriptionRpc::find(const Caller& caller, stream::SubscriptionId id,
                                             std::uint32_t number) {
  const auto entry = proxies_.find(number);
  return entry != proxies_.end() && entry->second.caller == caller &&
                 entry->second.subscription == id
             ? entry
             : proxies_.end();
}

void SubscriptionRpc::leave(Proxy& proxy) {
  if (!std::exchange(proxy.has_left, true))
    named_.receive(record::Leave{{proxy.subscription, proxy.consumer}});
}

void SubscriptionRpc::receive(const Caller& caller, const frame::Leave& request) {
  const auto entry = find(caller, request.subscription, request.consumer);
  if (entry == proxies_.end()) return;
  leave(entry->second);
  if (entry->second.tickets.empty()) proxies_.erase(entry);
}

void SubscriptionRpc::receive(const Caller& caller, const frame::Settle& settle) {
  const auto entry = find(caller, settle.subscription, settle.consumer);
  if (entry == proxies_.end()) return;
  Proxy& proxy = entry->second;
  const auto ticket = proxy.tickets.find(settle.ticket);
  if (ticket == proxy.tickets.end()) return;
  const record::Settle own{{proxy.subscription, proxy.consumer},
                           {ticket->first, ticket->second},
                           static_cast<stream::Outcome>(settle.outcome)};
  proxy.tickets.erase(ticket);
  named_.receive(own);
  if (proxy.has_left && proxy.tickets.empty()) proxies_.erase(entry);
}

void SubscriptionRpc::note_stopped(stream::SubscriptionId id) {
  std::erase_if(asked_, [&](const auto& entry) { return entry.second.fetch.subscription == id; });
  std::erase_if(proxies_, [&](const auto& entry) {
    const Proxy& proxy = entry.second;
    if (proxy.subscription == id) tell(proxy.caller, {id, proxy.address, entry.first}, Is::moved);
    return proxy.subscription == id;
  });
}

// The loss of a peer connection is not the messages' fault, so it costs them no attempt.
void SubscriptionRpc::note_gone(const Caller& caller) {
  for (auto next = proxies_.begin(); next != proxies_.end();) {
    const Entry entry = next++;
    Proxy& proxy = entry->second;
    if (proxy.caller != caller) continue;
    leave(proxy);
    for (const auto& [id, bytes] : proxy.tickets)
      named_.receive(record::Settle{
          {proxy.subscription, proxy.consumer}, {id, bytes}, stream::Outcome::unsent});
    proxies_.erase(entry);
  }
}

void SubscriptionRpc::send(const record::Fetch& asked) {
  const stream::Fetch& fetch = asked.fetch;
  const NodeId leader = peers_.metadata().leader_of(group_of(asked));
  const bool is_sent = peers_.call(
      leader, frame::Fetch{group_of(asked), ++last_token_, fetch.from.offset,
                           fetch.from.frame_position, fetch.from.frame_offset, asked.subscription,
                           asked.stream, fetch.bytes, static_cast<std::uint32_t>(fetch.purpose)});
  asked_[last_token_] = {asked, leader,
                         runtime_.now + (is_sent ? kLongestFetch : Duration::zero())};
}

void SubscriptionRpc::receive(const Caller& caller, const frame::Fetch& fetch) {
  const auto source = static_cast<stream::SourceId>(
      fetch.group.is_subscription() ? stream::kDeadLetters : fetch.group.part);
  const record::Fetch asked{{{fetch.offset, fetch.frame_position, fetch.frame_offset},
                             0,
                             fetch.bytes,
                             source,
                             static_cast<stream::Fetch::Purpose>(fetch.purpose)},
                            fetch.subscription,
                            fetch.stream,
                            caller,
                            fetch.token};
  if (!named_.exists(fetch.subscription)) return send({asked, {.exists = false}}, {});
  named_fetches_.receive(asked);
}

void SubscriptionRpc::send(const record::Fetched& fetched, Bytes tail) {
  peers_.answer(fetched.asked.caller,
                frame::Fetched{fetched.asked.token, fetched.next, fetched.state.end,
                               fetched.state.growths, fetched.state.exists, fetched.is_damaged},
                tail);
}

const char* SubscriptionRpc::receive(NodeId node, const frame::Fetched& fetched, Bytes tail) {
  const auto found = asked_.find(fetched.token);
  if (found == asked_.end() || found->second.leader != node) return nullptr;
  const record::Fetch asked = found->second.fetch;
  log::Reading reading{.next = fetched.next};
  if (fetched.is_damaged != 0) reading.damage = std::exchange(tail, {});
  frames_.clear();
  while (!tail.empty()) {
    log::Frame& each = frames_.emplace_back();
    if (log::read_frame(tail, fetched.next.position - tail.size(), each) !=
            log::Integrity::intact ||
        (node != peers_.self && check_frame_(group_of(asked).log().kind, each) != nullptr))
      return "it sent a log's frame that is damaged";
    tail.remove_prefix(each.size());
  }
  reading.frames = frames_;
  asked_.erase(found);
  named_.take_reading(asked, reading, {fetched.end, fetched.growths, fetched.exists != 0});
  return nullptr;
}

void SubscriptionRpc::review_fetches() {
  for (auto next = asked_.begin(); next != asked_.end();) {
    const auto entry = next++;
    const PendingFetch asked = entry->second;
    if (runtime_.now < asked.deadline && peers_.reaches(asked.leader) &&
        peers_.metadata().leader_of(group_of(asked.fetch)) == asked.leader)
      continue;
    asked_.erase(entry);
    named_.take_reading(asked.fetch, {}, {.exists = false});
  }
}

}  // namespace switchyard::cluster
