#include "dataplane/delivery/groups.h"

#include <algorithm>

#include "dataplane/delivery/backlogs.h"
#include "dataplane/delivery/fanout.h"
#include "dataplane/delivery/group_search.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/delivery/transactional_outbox.h"
#include "dataplane/persistence/receipts.h"

namespace switchyard {
namespace {

using Readiness = Session::Readiness;
using MemberShard = Sharing::MemberShard;

// A member with more than this waiting is passed over, until its queue has emptied.
constexpr std::size_t kBusyBytes = 4 * kKiB;

std::uint32_t at_least(const MemberCounts& counts, Readiness readiness) {
  return counts[static_cast<std::size_t>(readiness)];
}

void count(MemberCounts& counts, Readiness readiness, int change) {
  for (std::size_t level = 0; level <= static_cast<std::size_t>(readiness); ++level)
    counts[level] += change;
}

Readiness best_of(const MemberCounts& counts) {
  return at_least(counts, Readiness::ready) != 0  ? Readiness::ready
         : at_least(counts, Readiness::busy) != 0 ? Readiness::busy
                                                  : Readiness::offline;
}

// A shard gets as many turns in a row as it has members of the best readiness.
const MemberShard& pick_shard(Sharing& group, bool stays_here = false) {
  const auto is_out = [&](const MemberShard& shard) { return stays_here && shard.is_elsewhere(); };
  Readiness best = Readiness::offline;
  for (const MemberShard& shard : group.shards) {
    if (!is_out(shard)) best = std::max(best, best_of(shard.counts));
  }
  for (;; ++group.next, group.turns_taken = 0) {
    const MemberShard& shard = group.shards[group.next %= group.shards.size()];
    if (!is_out(shard) && group.turns_taken++ < at_least(shard.counts, best)) return shard;
  }
}

const Subscriber& pick_member(Route& members) {
  Sharing& sharing = *members.sharing;
  const Readiness best = best_of(sharing.counts);
  const std::span<Subscriber> subscribers = members.subscribers();
  for (std::size_t tries = 1;; ++tries) {
    const Subscriber& member = subscribers[++sharing.next % subscribers.size()];
    const Session& session = *member.session;
    // One whose connection closed in this turn still counts as online.
    const bool usable = best == Readiness::offline || session.open_connection() != nullptr;
    if ((session.readiness >= best && usable) || tries == subscribers.size()) return member;
  }
}

}  // namespace

void Groups::join(Session& session, Route& members) {
  session.groups.push_back(RouteTable::id_of(members).index);
  const bool was_served = members.sharing->has_member_online();
  if (members.partition() != kNoPartition)
    in_partitions_[{recipient_of(members), members.partition()}] = RouteTable::id_of(members);
  count(members.sharing->counts, session.readiness, 1);
  report_members(members);
  if (!was_served) review_absent(members);
}

void Groups::leave(Session& session, Route& members) {
  session.groups.erase(
      std::find(session.groups.rbegin(), session.groups.rend(), RouteTable::id_of(members).index)
          .base() -
      1);
  count(members.sharing->counts, session.readiness, -1);
  if (members.subscribers().empty())
    in_partitions_.erase({recipient_of(members), members.partition()});
  report_members(members);
  // A client that stays keeps what nobody else could take now. One that is cut off keeps all, since
  // the others may be about to go the same way.
  if (members.sharing->has_member_online() && session.cutoff == Session::Cutoff::none)
    reviews_[Sessions::id_of(session)].insert(recipient_of(members));
}

void Groups::change_readiness(Session& session, Readiness readiness) {
  const Readiness before = std::exchange(session.readiness, readiness);
  for (const std::uint32_t index : session.groups) {
    Route& members = routes_.at(index);
    const bool was_served = members.sharing->has_member_online();
    count(members.sharing->counts, before, -1);
    count(members.sharing->counts, readiness, 1);
    report_members(members);
    if (!was_served) review_absent(members);
  }
  if (readiness == Readiness::offline && !session.groups.empty())
    reviews_.try_emplace(Sessions::id_of(session));
}

// Messages wait with absent members only while no member is online.
void Groups::review_absent(Route& members) {
  if (!members.sharing->has_member_online()) return;
  for (const Subscriber& member : members.subscribers()) {
    const Session& session = *member.session;
    if (session.readiness == Readiness::offline &&
        (session.queue.bytes() != 0 || session.queue.has_spilled()))
      reviews_.try_emplace(Sessions::id_of(session));
  }
}

void Groups::hand_back(Session& session) {
  std::set<durable::Recipient> groups;
  if (auto review = reviews_.extract(Sessions::id_of(session))) groups = std::move(review.mapped());
  if (session.has_moved) return;
  for (const std::uint32_t index : session.groups) {
    const Route& members = routes_.at(index);
    if (session.readiness == Readiness::offline && members.sharing->has_member_online())
      groups.insert(recipient_of(members));
  }
  session.queue.remove_if([&](const Delivery& delivery) {
    const durable::Recipient group = delivery.message.group();
    if (group == 0 || !(session.ended || groups.contains(group))) return false;
    take_back(delivery.message,
              delivery.custody == Custody::stored ? session.persistent->store : nullptr);
    return true;
  });
  if (session.queue.has_spilled() && !session.ended) backlogs_.tend(session);
}

void Groups::take_back(const Message& message, SessionStore* store, Tried tried) {
  if (store != nullptr) return transactions_.hand_back(*store, message, tried);
  return_to_owner({message.packet_at(runtime_.now), 1, message.version()}, message.group(), {},
                  tried);
}

bool Groups::would_hand_back(const Session& session) const {
  return std::any_of(session.groups.begin(), session.groups.end(), [&](std::uint32_t index) {
    return routes_.at(index).sharing->has_member_online();
  });
}

void Groups::review(Session& session) {
  if (session.readiness == Readiness::offline && would_hand_back(session))
    reviews_.try_emplace(Sessions::id_of(session));
}

// On the message lane, so that the owner knows of a departure before the messages come back.
void Groups::report_members(Route& members) {
  if (members.partition() != kNoPartition)
    return forwarding_->announcer(members.partition()).announce(members, true);
  const record::Membership membership{address_of(members, runtime_.index), members.sharing->counts};
  runtime_.outbox.send(runtime_.fabric.owner_of(members.name()), membership, members.name());
}

// Always through the lane, even to this shard, so that it stays behind the news of the departure.
void Groups::return_to_owner(const Run& run, durable::Recipient group, const AckToken& token,
                             Tried tried) {
  runtime_.outbox.send(runtime_.fabric.owner_of_hash(group),
                       record::GroupReturn{token, group, run.version, tried}, run.packets);
}

void Groups::receive(const record::GroupReturn& returned, Bytes packet) {
  const auto group = owned_.find(returned.group);
  const Run run{packet, 1, returned.version};
  if (group == owned_.end() || returned.tried.partitions == 0)
    return distribute(run, group != owned_.end() ? group->second : RouteId{}, returned.token);
  if (pass_on(*routes_.find(group->second), run, returned.token, returned.tried)) return;
  runtime_.stats[DropCause::not_authorized].add();
  runtime_.acks.report(returned.token, kNoRecipient);
}

Route* Groups::find_members(durable::Recipient group, std::uint8_t partition) {
  const auto found = in_partitions_.find({group, partition});
  return found != in_partitions_.end() ? routes_.find(found->second) : nullptr;
}

// What its members cannot have goes back to the group by a transaction of the partition's own.
mqtt::Fault Groups::deliver_in(SessionStore& store, durable::Recipient group, const Run& run,
                               const AckToken& token, Tried tried) {
  Route* const members = find_members(group, store.partition);
  const Subscriber* member = members != nullptr ? &pick_member(*members) : nullptr;
  const Bytes topic = fields_of(run.packets, run.version).topic;
  // An absent member keeps for good what others could not read. Handed back, it would only return.
  bool may_return = tried.partitions == 0 && tried.nodes.empty();
  if (member != nullptr && !member->may_read(topic)) {
    member = GroupSearch::best_reader(*members, topic, Readiness::offline);
    may_return = false;
    if (member == nullptr) tried.partitions |= cluster::PartitionSet{1} << store.partition;
  }
  if (member == nullptr) {
    Message message(runtime_.pool, run.packets, run.version, runtime_.now);
    message.set_group(group);
    take_back(message, run.qos() != mqtt::Qos::at_most_once ? &store : nullptr, tried);
    return {};
  }
  may_return |= member->session->readiness != Readiness::offline;
  const mqtt::Fault refusal =
      fanout_.offer_to_member(run, may_return ? group : 0, *member, token).refusal;
  note_delivered(*member->session, *members, may_return);
  return refusal;
}

void Groups::receive(const record::GroupState& state) {
  Route* const members = state.partition != kNoPartition
                             ? find_members(state.group, state.partition)
                             : routes_.find(state.members);
  if (members == nullptr) return;
  members->sharing->owner = state.owner;
  members->sharing->answered = true;
  const bool was_served = members->sharing->has_member_online();
  members->sharing->others_online = state.others_online;
  if (!was_served) review_absent(*members);
}

void Groups::receive(const record::GroupDelivery& delivery, Bytes packet) {
  Route* const members = routes_.find(delivery.members);
  if (members == nullptr || (best_of(members->sharing->counts) == Readiness::offline &&
                             members->sharing->others_online)) {
    return return_to_owner({packet, 1, delivery.version}, delivery.group, delivery.token);
  }
  members->sharing->owner = delivery.owner;
  const Subscriber& member = pick_member(*members);
  if (!member.is_proven && !member.may_read(fields_of(packet, delivery.version).topic))
    return group_search_.begin(delivery, packet);
  deliver({packet, 1, delivery.version}, member, *members, true, delivery.token);
}

void Groups::deliver(const Run& run, const Subscriber& member, const Route& members,
                     bool may_return, const AckToken& token) {
  const durable::Recipient group = recipient_of(members);
  if (fanout_.deliver_to_member(run, may_return ? group : 0, member, token))
    receipts_.write(token, group);
  note_delivered(*member.session, members, may_return);
}

void Groups::note_delivered(Session& session, const Route& members, bool may_return) {
  if (session.readiness == Readiness::ready &&
      (session.queue.has_spilled() ||
       (session.queue.has_waiting() && session.queued_bytes() > kBusyBytes))) {
    change_readiness(session, Readiness::busy);
  } else if (session.readiness == Readiness::offline && may_return &&
             members.sharing->has_member_online()) {
    reviews_.try_emplace(Sessions::id_of(session));
  }
}

void Groups::receive(const record::Membership& membership, Bytes name) {
  Route* group = routes_.find(RouteKind::group, name);
  if (group == nullptr) {
    group = &subscriptions_.open_route(RouteKind::group, name);
    owned_[recipient_of(*group)] = RouteTable::id_of(*group);
  }
  const bool is_from_a_node = is_remote(membership.members.kind());
  const bool had_members = at_least(own_members(*group), Readiness::offline) != 0;
  std::vector<MemberShard>& shards = group->sharing->shards;
  auto shard = std::find_if(shards.begin(), shards.end(), [&](const MemberShard& each) {
    if (each.is_elsewhere() || is_from_a_node)
      return each.route.value() == membership.members.value();
    return each.route.shard() == membership.members.shard();
  });
  if (shard == shards.end()) shard = shards.insert(shard, {membership.members});
  shard->counts = membership.counts;
  // Its leader may be new.
  if (shard->route.kind() == RouteKind::partition) shard->answered = false;
  if (at_least(shard->counts, Readiness::offline) == 0) shards.erase(shard);

  if (forwarding_ && !is_from_a_node) {
    forwarding_->announcer(kNoPartition).announce(*group, true);
    if (!had_members) group->sharing->node_ticket = forwarding_->announcer(kNoPartition).ticket();
  }
  if (shards.empty()) {
    owned_.erase(recipient_of(*group));
    return subscriptions_.close_route(*group);
  }
  if (is_in_force(*group)) return announce(*group);
  unanswered_.push_back(RouteTable::id_of(*group));
}

std::size_t Groups::advance() {
  const std::size_t reviewed = reviews_.size();
  while (!reviews_.empty()) hand_back(*sessions_.find(reviews_.begin()->first));
  return reviewed + std::erase_if(unanswered_, [&](RouteId id) {
           Route* const group = routes_.find(id);
           if (group != nullptr && !is_in_force(*group)) return false;
           if (group != nullptr) announce(*group);
           return true;
         });
}

bool Groups::is_in_force(const Route& group) const {
  return runtime_.outbox.is_done(group.ticket) &&
         (!forwarding_ ||
          forwarding_->announcer(kNoPartition).has_announced(group.sharing->node_ticket));
}

MemberCounts Groups::own_members(const Route& group) {
  MemberCounts sum{};
  for (const MemberShard& shard : group.sharing->shards) {
    for (std::size_t level = 0; level < sum.size() && !shard.is_elsewhere(); ++level)
      sum[level] += shard.counts[level];
  }
  return sum;
}

void Groups::announce(Route& group) {
  const auto is_online = [](const MemberShard& shard) {
    return best_of(shard.counts) != Readiness::offline;
  };
  std::vector<MemberShard>& shards = group.sharing->shards;
  const auto online = std::count_if(shards.begin(), shards.end(), is_online);
  for (MemberShard& shard : shards) {
    const bool others = online > (is_online(shard) ? 1 : 0);
    if (shard.route.kind() == RouteKind::node || (shard.answered && shard.told_of_others == others))
      continue;
    shard.answered = true;
    shard.told_of_others = others;
    record::GroupState state{shard.route.id(), address_of(group, runtime_.index), others};
    if (shard.is_elsewhere()) {
      state.partition = shard.route.partition();
      state.group = recipient_of(group);
    }
    runtime_.outbox.send(
        shard.is_elsewhere() ? runtime_.fabric.owner_of_hash(state.partition) : shard.route.shard(),
        state);
  }
}

void Groups::distribute(const Run& run, RouteId group, const AckToken& token) {
  Route* const route = routes_.find(group);
  if (route == nullptr) {
    runtime_.stats[DropCause::no_group_member].add(run.count);
    return runtime_.acks.report(token, kNoRecipient);
  }
  if (token.transaction != 0 && !receipts_.is_due(token, recipient_of(*route)))
    return runtime_.acks.report(token, {});
  for (Bytes packets = run.packets; !packets.empty();) {
    const Run one{mqtt::take_frame(packets).packet, 1, run.version};
    hand_to(pick_shard(*route->sharing).route, *route, one, token.for_one(), {});
  }
}

void Groups::hand_to(RouteAddress members, const Route& group, const Run& one,
                     const AckToken& token, Tried tried) {
  const std::uint8_t partition =
      members.kind() == RouteKind::partition ? members.partition() : kNoPartition;
  if (token.may_be_repeated() && !token.is_aggregated() &&
      (partition != kNoPartition || TransactionalOutbox::is_repeat(token)))
    return runtime_.outbox.send(token.publisher.shard,
                                record::GroupChoice{token, recipient_of(group), partition, tried});
  if (partition != kNoPartition)
    return forwarding_->forward_to_partition(partition, recipient_of(group), one, token, tried);
  if (members.kind() == RouteKind::node)
    return forwarding_->forward_to_group(members.node(), group, one, token, tried.nodes);
  const record::GroupDelivery delivery{token,       members.id(), address_of(group, runtime_.index),
                                       one.version, tried.nodes,  recipient_of(group)};
  if (members.shard() == runtime_.index) return receive(delivery, one.packets);
  runtime_.outbox.forward(members.shard(), delivery, one.packets);
}

void Groups::distribute_here(const Run& run, Bytes name, const AckToken& token,
                             cluster::NodeSet tried) {
  const Route* const group = routes_.find(RouteKind::group, name);
  for (Bytes packets = run.packets; !packets.empty();) {
    const Run one{mqtt::take_frame(packets).packet, 1, run.version};
    if (group != nullptr && at_least(own_members(*group), Readiness::offline) != 0) {
      hand_to(pick_shard(*group->sharing, true).route, *group, one, token.for_one(), {tried});
    } else if (group == nullptr ||
               !pass_on(*group, one, token.for_one(),
                        {tried | cluster::NodeSet::of(runtime_.fabric.settings.node->id)})) {
      runtime_.stats[DropCause::no_group_member].add();
      runtime_.acks.report(token.for_one(), kNoRecipient);
    }
  }
}

bool Groups::pass_on(const Route& group, const Run& run, const AckToken& token, Tried tried) {
  const MemberShard* best = nullptr;
  for (const MemberShard& shard : group.sharing->shards) {
    const RouteAddress route = shard.route;
    const bool has_tried =
        route.kind() == RouteKind::partition
            ? (tried.partitions >> route.partition() & 1) != 0
            : tried.nodes.contains(shard.is_elsewhere() ? route.node()
                                                        : runtime_.fabric.settings.node->id);
    if (!has_tried && (best == nullptr || best_of(shard.counts) > best_of(best->counts)))
      best = &shard;
  }
  if (best != nullptr) hand_to(best->route, group, run, token, tried);
  return best != nullptr;
}

}  // namespace switchyard
