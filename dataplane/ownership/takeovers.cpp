#include "dataplane/ownership/takeovers.h"

namespace switchyard::cluster {

using frame::TakeoverResult;

bool Takeovers::claim(Connection& connection, const mqtt::Connect& connect,
                      const access::AclContext& acl, Bytes received) {
  const Bytes id = connect.client_id;
  const bool is_alone = peers_.awaited().empty() && !contains(id) && !imports_.contains(id);
  if (connection.is_claimed || is_alone) {
    exports_.cancel(id);
    return true;
  }
  const auto [entry, is_new] = pending_.try_emplace(std::string(id));
  if (!is_new) refuse(entry->second, "a later connection has the same client id");
  by_token_.erase(entry->second.token);
  entry->second = {id_of(connection), acl.shared_user(), connect.clean_start};
  Logins::park(connection, received);
  connection.awaits_nodes = true;
  if (!imports_.contains(id)) ask(entry);
  return false;
}

// A session may leave again so soon that it is still offered what it had on its last node.
bool Takeovers::diverts(Session& session, RunForms& forms, const Offer& offer) {
  exports_.note_offered(session, forms.run(), offer);
  return imports_.diverts(session, forms, offer);
}

Connection* Takeovers::connection_of(const PendingTakeover& takeover) const {
  Connection* const connection = connections_.all().find(takeover.connection);
  return connection != nullptr && connection->is_live() ? connection : nullptr;
}

void Takeovers::ask(Entry entry) {
  PendingTakeover& takeover = entry->second;
  by_token_.erase(takeover.token);
  takeover = {takeover.connection,  std::move(takeover.user),
              takeover.clean_start, PendingTakeover::Stage::asking,
              ++last_token_,        peers_.awaited()};
  by_token_[takeover.token] = entry;
  for (const NodeId node : takeover.waiting) send(node, entry);
}

void Takeovers::send(NodeId node, Entry entry) {
  const auto& [id, takeover] = *entry;
  peers_.call(node,
              frame::Takeover{takeover.token, static_cast<std::uint16_t>(id.size()),
                              takeover.clean_start, takeover.user != nullptr},
              id, takeover.user != nullptr ? Bytes(takeover.user->name) : Bytes());
}

void Takeovers::note_connected(NodeId node) {
  for (auto entry = pending_.begin(); entry != pending_.end(); ++entry) {
    if (entry->second.stage == PendingTakeover::Stage::asking &&
        entry->second.waiting.contains(node))
      send(node, entry);
  }
}

void Takeovers::receive(NodeId node, const TakeoverResult& result) {
  const auto found = by_token_.find(result.token);
  if (found == by_token_.end()) return;
  PendingTakeover& takeover = found->second->second;
  if (takeover.stage != PendingTakeover::Stage::asking || !takeover.waiting.contains(node)) return;
  takeover.waiting.remove(node);
  takeover.is_busy |= result.outcome == TakeoverResult::kBusy;
  takeover.is_bound |= result.outcome == TakeoverResult::kBoundToAnother;
  if (result.outcome == TakeoverResult::kHasSession) {
    takeover.holders.add(node);
    if (result.left_at >= takeover.newest_left_at)
      std::tie(takeover.newest, takeover.newest_left_at) = std::pair(node, result.left_at);
  }
  review(found->second);
}

// A client that wants no session has nothing to gain by waiting for a node that is cut off.
void Takeovers::review(Entry entry) {
  PendingTakeover& takeover = entry->second;
  takeover.waiting =
      takeover.waiting & (takeover.clean_start ? peers_.connected() : peers_.awaited());
  if (!takeover.waiting.empty()) return;
  Connection* const connection = connection_of(takeover);
  if (connection == nullptr) return erase(entry);
  if (takeover.is_bound) {
    admission_.deny(*connection, entry->first,
                    takeover.user ? std::optional<Bytes>(takeover.user->name) : std::nullopt,
                    CloseCause::not_authorized, Admission::kBoundToAnother);
    return erase(entry);
  }
  takeover.stage = PendingTakeover::Stage::resting;
  if (!takeover.is_busy) takeover.holders.empty() ? admit(entry) : fetch_session(entry);
}

// A client that came back while its node was cut off has left a session there. The newest stays.
void Takeovers::fetch_session(Entry entry) {
  auto& [id, takeover] = *entry;
  const bool is_fetched = imports_.makes_way(id, takeover.newest_left_at);
  for (const NodeId node : takeover.holders) {
    if (node != takeover.newest || !is_fetched)
      peers_.call(node, frame::MoveStep{0, frame::MoveStep::kDiscard}, id);
  }
  if (!is_fetched) return admit(entry);
  takeover.stage = PendingTakeover::Stage::moving;
  imports_.begin(takeover.newest, id);
}

void Takeovers::note_move_over(Bytes client_id, bool has_come) {
  const auto entry = pending_.find(client_id);
  if (entry == pending_.end() || entry->second.stage != PendingTakeover::Stage::moving) return;
  entry->second.stage = PendingTakeover::Stage::resting;
  if (has_come) admit(entry);
}

void Takeovers::admit(Entry entry) {
  Connection* const connection = connection_of(entry->second);
  const std::shared_ptr<const access::User> user = entry->second.user;
  erase(entry);
  if (connection == nullptr) return;
  connection->is_claimed = true;
  ingress_.resume_login(*connection, user != nullptr ? user->password_hash : std::string());
}

void Takeovers::refuse(const PendingTakeover& takeover, const char* detail) {
  if (Connection* const connection = connection_of(takeover))
    connections_.close(*connection, CloseCause::session_unavailable, detail);
}

void Takeovers::erase(Entry entry) {
  by_token_.erase(entry->second.token);
  pending_.erase(entry);
}

void Takeovers::tick() {
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto entry = next++;
    if (connection_of(entry->second) == nullptr) {
      erase(entry);
    } else if (!imports_.contains(entry->first)) {
      if (entry->second.stage != PendingTakeover::Stage::asking) ask(entry);
      review(entry);
    }
  }
}

// Of two nodes that claim an id at once, the one with the higher number has it.
void Takeovers::receive(const Caller& caller, const frame::Takeover& takeover, Bytes tail) {
  const Bytes id = tail.substr(0, takeover.id_size);
  const auto own = pending_.find(id);
  if (imports_.contains(id) || exports_.contains(id) ||
      (own != pending_.end() && peers_.self > caller.node))
    return peers_.answer(caller, TakeoverResult{takeover.token, TakeoverResult::kBusy});
  if (own != pending_.end()) {
    refuse(own->second, "another node has a connection with the same client id");
    erase(own);
  }
  give_up_id(caller, takeover, id,
             takeover.has_user != 0 ? std::optional(tail.substr(id.size())) : std::nullopt);
}

void Takeovers::give_up_id(const Caller& caller, const frame::Takeover& takeover, Bytes client_id,
                           std::optional<Bytes> username) {
  const TakeoverResult is_free{takeover.token, TakeoverResult::kFree};
  Session* session = sessions_.find(client_id);
  if (session == nullptr) return peers_.answer(caller, is_free);
  const bool is_same_user = session->username() == username;
  if (!is_same_user && session->acl.profile().client_id)
    return peers_.answer(caller, TakeoverResult{takeover.token, TakeoverResult::kBoundToAnother});

  const bool was_kept = session->persistent != nullptr;
  session = sessions_.take_over(*session);
  if (session != nullptr && session->persistent && is_same_user && takeover.clean_start == 0)
    return peers_.answer(
        caller, TakeoverResult{takeover.token,
                               SessionExports::can_leave(*session) ? TakeoverResult::kHasSession
                                                                   : TakeoverResult::kBusy,
                               session_log_.describe(*session).disconnected_at});
  if (session != nullptr) sessions_.expel(*session, CloseCause::taken_over, "");
  // Else a crash here could bring back a session that its client has started anew.
  if (!was_kept || !commits_.is_well()) return peers_.answer(caller, is_free);
  commits_.after([this, caller, is_free] { peers_.answer(caller, is_free); });
}

}  // namespace switchyard::cluster
