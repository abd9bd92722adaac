#include "dataplane/delivery/group_search.h"

#include "dataplane/delivery/groups.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

void GroupSearch::begin(const record::GroupDelivery& delivery, Bytes packet) {
  receive({delivery.token, delivery.members, delivery.owner, delivery.version, delivery.tried,
           runtime_.index},
          packet);
}

void GroupSearch::receive(const record::GroupSearch& search, Bytes packet) {
  if (!search.members) return pass_on(search, packet);
  if (try_here(search, packet)) return;
  record::GroupSearch failed = search;
  failed.members = {};
  runtime_.outbox.forward(search.owner.shard(), failed, packet);
}

const Subscriber* GroupSearch::best_reader(Route& members, Bytes topic, Session::Readiness least) {
  const std::span<Subscriber> subscribers = members.subscribers();
  const Subscriber* best = nullptr;
  std::size_t& turn = members.sharing->next_reader;
  const std::size_t first = turn;
  for (std::size_t offset = 1; offset <= subscribers.size(); ++offset) {
    const Subscriber& member = subscribers[(first + offset) % subscribers.size()];
    const Session::Readiness readiness = member.session->readiness;
    if (readiness < least || (best != nullptr && readiness <= best->session->readiness) ||
        !member.may_read(topic)) {
      continue;
    }
    best = &member;
    turn = (first + offset) % subscribers.size();
    if (readiness == Session::Readiness::ready) break;
  }
  return best;
}

bool GroupSearch::try_here(const record::GroupSearch& search, Bytes packet) {
  Route* const members = routes_.find(search.members);
  if (members == nullptr) return false;
  const Subscriber* const best =
      best_reader(*members, fields_of(packet, search.version).topic,
                  search.step < runtime_.fabric.shards() ? Session::Readiness::busy
                                                         : Session::Readiness::offline);
  if (best == nullptr) return false;
  // An absent member keeps it for good. Handed back to those who are online, it would only return.
  const bool is_online = best->session->readiness != Session::Readiness::offline;
  groups_.deliver({packet, 1, search.version}, *best, *members, is_online, search.token);
  return true;
}

// On the owner.
void GroupSearch::pass_on(record::GroupSearch search, Bytes packet) {
  const std::uint32_t shards = runtime_.fabric.shards();
  const std::uint32_t tried = std::exchange(search.step, 2 * shards);
  RouteAddress next;
  const Route* const group = routes_.find(search.owner.id());
  if (group != nullptr) {
    for (const Sharing::MemberShard& each : group->sharing->shards) {
      if (each.is_elsewhere()) continue;
      std::uint32_t step = (each.route.shard() + shards - search.first_shard) % shards;
      if (step <= tried) step += shards;
      if (step <= tried || step >= search.step) continue;
      search.step = step;
      next = each.route;
    }
  }
  if (!next.id()) {
    if (group != nullptr && forwarding_ &&
        groups_.pass_on(*group, {packet, 1, search.version}, search.token,
                        {search.tried | cluster::NodeSet::of(runtime_.fabric.settings.node->id)}))
      return;
    runtime_.stats[DropCause::not_authorized].add();
    return runtime_.acks.report(search.token, kNoRecipient);
  }
  search.members = next.id();
  runtime_.outbox.forward(next.shard(), search, packet);
}

}  // namespace switchyard
