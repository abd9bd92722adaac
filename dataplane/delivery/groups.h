// Shared subscriptions. The shard that owns a group picks a member's shard for each message, and
// that shard picks the member. Both prefer those that can take it now. One shard's thread only.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/group_records.h"
#include "dataplane/durable/records.h"
#include "dataplane/routing/forwarding.h"
#include "dataplane/session/route_table.h"

namespace switchyard {

class Groups {
 public:
  Groups(Runtime& runtime, Receipts& receipts, Forwarding* const& forwarding, RouteTable& routes,
         TransactionalOutbox& transactions, Backlogs& backlogs, Sessions& sessions,
         Subscriptions& subscriptions, GroupSearch& group_search, Fanout& fanout)
      : runtime_(runtime), receipts_(receipts), forwarding_(forwarding), routes_(routes),
        transactions_(transactions), backlogs_(backlogs), sessions_(sessions),
        subscriptions_(subscriptions), group_search_(group_search), fanout_(fanout) {}

  // For a member's shard. Call the first two after linking or unlinking the subscriber.
  void join(Session& session, Route& members);
  void leave(Session& session, Route& members);
  void set_readiness(Session& session, Session::Readiness readiness) {
    if (session.readiness != readiness) change_readiness(session, readiness);
  }
  // Returns to their groups the messages that a member has left or is not there to take. `advance`
  // does this in one pass a turn; a session that ends needs it at once.
  void hand_back(Session& session);
  void return_to_owner(const Run& run, durable::Recipient group, const AckToken& token,
                       Tried tried = {});
  // Returns a message to the group that it names. One that is in a `store` goes by a transaction,
  // so that a crash cannot lose it on the way.
  void take_back(const Message& message, SessionStore* store, Tried tried = {});
  // For a member that is away: whether it has a group with someone online, and call when its queue
  // has gained.
  bool would_hand_back(const Session& session) const;
  void review(Session& session);
  // Unless it `may_return`, the message will never be handed back.
  void deliver(const Run& run, const Subscriber& member, const Route& members, bool may_return,
               const AckToken& token);
  void receive(const record::GroupState& state);
  void receive(const record::GroupDelivery& delivery, Bytes packet);

  // For the leader of a partition, which has taken the message. Returns its refusal, if any.
  mqtt::Fault deliver_in(SessionStore& store, durable::Recipient group, const Run& run,
                         const AckToken& token, Tried tried);

  // For a group's owner.
  void receive(const record::Membership& membership, Bytes name);
  void receive(const record::GroupReturn& returned, Bytes packet);
  void distribute(const Run& run, RouteId group, const AckToken& token);
  // For what other nodes have `tried` to place. It stays on this node if that has any member.
  void distribute_here(const Run& run, Bytes name, const AckToken& token, cluster::NodeSet tried);
  // False when every node and partition with a member has tried.
  bool pass_on(const Route& group, const Run& run, const AckToken& token, Tried tried);
  // Of this node alone.
  static MemberCounts own_members(const Route& group);

  // Hands messages back, and answers the joins whose routes have reached the trie.
  std::size_t advance();

 private:
  void change_readiness(Session& session, Session::Readiness readiness);
  void report_members(Route& members);
  void review_absent(Route& members);
  bool is_in_force(const Route& group) const;
  void announce(Route& group);
  void hand_to(RouteAddress members, const Route& group, const Run& one, const AckToken& token,
               Tried tried);
  void note_delivered(Session& session, const Route& members, bool may_return);
  Route* find_members(durable::Recipient group, std::uint8_t partition);

  Runtime& runtime_;
  Receipts& receipts_;
  Forwarding* const& forwarding_;
  RouteTable& routes_;
  TransactionalOutbox& transactions_;
  Backlogs& backlogs_;
  Sessions& sessions_;
  Subscriptions& subscriptions_;
  GroupSearch& group_search_;
  Fanout& fanout_;
  std::vector<RouteId> unanswered_;
  std::map<durable::Recipient, RouteId> owned_;
  std::map<std::pair<durable::Recipient, std::uint8_t>, RouteId> in_partitions_;
  // The sessions that are due a `hand_back`, and the groups that each has left to other members.
  std::map<SessionId, std::set<durable::Recipient>> reviews_;
};

}  // namespace switchyard
