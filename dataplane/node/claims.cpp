#include "dataplane/node/claims.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

using frame::Claimed;

bool Claims::claim(Connection& connection, const mqtt::Connect& connect,
                   const access::AclContext& acl, Bytes received) {
  const Bytes id = connect.client_id;
  const bool is_alone =
      agent_.switchboard.awaited().empty() && !contains(id) && !agent_.adoptions.contains(id);
  if (connection.is_claimed || is_alone) {
    agent_.departures.cancel(id);
    return true;
  }
  const auto [entry, is_new] = claims_.try_emplace(std::string(id));
  if (!is_new) refuse(entry->second, "a later connection has the same client id");
  by_token_.erase(entry->second.token);
  entry->second = {id_of(connection), acl.shared_user(), connect.clean_start};
  Logins::park(connection, received);
  connection.awaits_nodes = true;
  if (!agent_.adoptions.contains(id)) ask(entry);
  return false;
}

Connection* Claims::connection_of(const Claim& claim) const {
  Connection* const connection = shard_.connections.all().find(claim.connection);
  return connection != nullptr && connection->is_live() ? connection : nullptr;
}

void Claims::ask(Entry entry) {
  Claim& claim = entry->second;
  by_token_.erase(claim.token);
  claim = {claim.connection,     std::move(claim.user), claim.clean_start,
           Claim::Stage::asking, ++last_token_,         agent_.switchboard.awaited()};
  by_token_[claim.token] = entry;
  for (const NodeId node : claim.waiting) send(node, entry);
}

void Claims::send(NodeId node, Entry entry) {
  const auto& [id, claim] = *entry;
  agent_.switchboard.call(node,
                          frame::Claim{claim.token, static_cast<std::uint16_t>(id.size()),
                                       claim.clean_start, claim.user != nullptr},
                          id, claim.user != nullptr ? Bytes(claim.user->name) : Bytes());
}

void Claims::note_connected(NodeId node) {
  for (auto entry = claims_.begin(); entry != claims_.end(); ++entry) {
    if (entry->second.stage == Claim::Stage::asking && entry->second.waiting.contains(node))
      send(node, entry);
  }
}

void Claims::receive(NodeId node, const Claimed& claimed) {
  const auto found = by_token_.find(claimed.token);
  if (found == by_token_.end()) return;
  Claim& claim = found->second->second;
  if (claim.stage != Claim::Stage::asking || !claim.waiting.contains(node)) return;
  claim.waiting.remove(node);
  claim.is_busy |= claimed.outcome == Claimed::kBusy;
  claim.is_bound |= claimed.outcome == Claimed::kBoundToAnother;
  if (claimed.outcome == Claimed::kHasSession) {
    claim.holders.add(node);
    if (claimed.left_at >= claim.newest_left_at)
      std::tie(claim.newest, claim.newest_left_at) = std::pair(node, claimed.left_at);
  }
  review(found->second);
}

// A client that wants no session has nothing to gain by waiting for a node that is cut off.
void Claims::review(Entry entry) {
  Claim& claim = entry->second;
  claim.waiting = claim.waiting & (claim.clean_start ? agent_.switchboard.connected()
                                                     : agent_.switchboard.awaited());
  if (!claim.waiting.empty()) return;
  Connection* const connection = connection_of(claim);
  if (connection == nullptr) return erase(entry);
  if (claim.is_bound) {
    shard_.admission.deny(*connection, entry->first,
                          claim.user ? std::optional<Bytes>(claim.user->name) : std::nullopt,
                          CloseCause::not_authorized, Admission::kBoundToAnother);
    return erase(entry);
  }
  claim.stage = Claim::Stage::resting;
  if (!claim.is_busy) claim.holders.empty() ? admit(entry) : fetch_session(entry);
}

// A client that came back while its node was cut off has left a session there. The newest stays.
void Claims::fetch_session(Entry entry) {
  auto& [id, claim] = *entry;
  const bool is_fetched = agent_.adoptions.makes_way(id, claim.newest_left_at);
  for (const NodeId node : claim.holders) {
    if (node != claim.newest || !is_fetched)
      agent_.switchboard.call(node, frame::Take{0, frame::Take::kDiscard}, id);
  }
  if (!is_fetched) return admit(entry);
  claim.stage = Claim::Stage::moving;
  agent_.adoptions.begin(claim.newest, id);
}

void Claims::note_move_over(Bytes client_id, bool has_come) {
  const auto entry = claims_.find(client_id);
  if (entry == claims_.end() || entry->second.stage != Claim::Stage::moving) return;
  entry->second.stage = Claim::Stage::resting;
  if (has_come) admit(entry);
}

void Claims::admit(Entry entry) {
  Connection* const connection = connection_of(entry->second);
  const std::shared_ptr<const access::User> user = entry->second.user;
  erase(entry);
  if (connection == nullptr) return;
  connection->is_claimed = true;
  shard_.logins.resume(*connection, user != nullptr ? user->password_hash : std::string());
}

void Claims::refuse(const Claim& claim, const char* detail) {
  if (Connection* const connection = connection_of(claim))
    shard_.connections.close(*connection, CloseCause::session_unavailable, detail);
}

void Claims::erase(Entry entry) {
  by_token_.erase(entry->second.token);
  claims_.erase(entry);
}

void Claims::tick() {
  for (auto next = claims_.begin(); next != claims_.end();) {
    const auto entry = next++;
    if (connection_of(entry->second) == nullptr) {
      erase(entry);
    } else if (!agent_.adoptions.contains(entry->first)) {
      if (entry->second.stage != Claim::Stage::asking) ask(entry);
      review(entry);
    }
  }
}

// Of two nodes that claim an id at once, the one with the higher number has it.
void Claims::receive(const Caller& caller, const frame::Claim& claim, Bytes tail) {
  const Bytes id = tail.substr(0, claim.id_size);
  const auto own = claims_.find(id);
  if (agent_.adoptions.contains(id) || agent_.departures.contains(id) ||
      (own != claims_.end() && agent_.self > caller.node))
    return agent_.switchboard.answer(caller, Claimed{claim.token, Claimed::kBusy});
  if (own != claims_.end()) {
    refuse(own->second, "another node has a connection with the same client id");
    erase(own);
  }
  give_up_id(caller, claim, id,
             claim.has_user != 0 ? std::optional(tail.substr(id.size())) : std::nullopt);
}

void Claims::give_up_id(const Caller& caller, const frame::Claim& claim, Bytes client_id,
                        std::optional<Bytes> username) {
  Switchboard& switchboard = agent_.switchboard;
  const Claimed is_free{claim.token, Claimed::kFree};
  Session* session = shard_.sessions.find(client_id);
  if (session == nullptr) return switchboard.answer(caller, is_free);
  const bool is_same_user = session->username() == username;
  if (!is_same_user && session->acl.profile().client_id)
    return switchboard.answer(caller, Claimed{claim.token, Claimed::kBoundToAnother});

  const bool was_kept = session->persistent != nullptr;
  session = shard_.sessions.take_over(*session);
  if (session != nullptr && session->persistent && is_same_user && claim.clean_start == 0)
    return switchboard.answer(
        caller, Claimed{claim.token,
                        Departures::can_leave(*session) ? Claimed::kHasSession : Claimed::kBusy,
                        shard_.state_log.describe(*session).disconnected_at});
  if (session != nullptr) shard_.sessions.expel(*session, CloseCause::taken_over, "");
  // Else a crash here could bring back a session that its client has started anew.
  if (!was_kept || !shard_.commits.is_well()) return switchboard.answer(caller, is_free);
  shard_.commits.after([&switchboard, caller, is_free] { switchboard.answer(caller, is_free); });
}

}  // namespace switchyard::node
