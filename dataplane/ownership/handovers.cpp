#include "dataplane/ownership/handovers.h"

namespace switchyard::cluster {

namespace {

// A node closes its clients just after it has handed its partitions over, so their last publishes
// may have to wait for a new leader. No other session waits for them.
constexpr Duration kPatienceToClose = std::chrono::milliseconds(700);

bool is_at_rest(const Connection& connection) {
  const Session& session = *connection.session;
  return session.pending_acks.empty() && session.staged == 0 && !session.awaits_suback() &&
         !connection.has_more_filters && session.persistent->replies_due == 0 &&
         !session.queue.awaits_answers() && !connection.awaits_commit &&
         (connection.output.empty() || !connection.arrival.is_relayed);
}

}  // namespace

// Its publishes are held, its acknowledgements pass them, and it is sent nothing that needs one.
void Handovers::begin(Session& session, std::optional<CloseCause> cause) {
  Connection* const connection = session.open_connection();
  if (connection == nullptr) return;
  const std::uint8_t partition = partition_of(session);
  const Instant deadline = runtime_.now + (cause ? kPatienceToClose : kPatience);
  const auto [entry, is_new] = resting_.try_emplace(
      id_of(*connection), Resting{Sessions::id_of(session), partition, deadline});
  if (cause) entry->second.cause = cause;
  if (!is_new) return;
  ++counts_[partition];
  sessions_.set_held(entry->second.session, true);
  connection->window = 0;
}

std::size_t Handovers::step() {
  return std::erase_if(resting_, [&](const auto& entry) {
    Connection* const connection = connections_.all().find(entry.first);
    if (connection != nullptr && connection->is_open() && !finish(*connection, entry.second))
      return false;
    sessions_.set_held(entry.second.session, false);
    --counts_[entry.second.partition];
    return true;
  });
}

// A client that is owed the news of a cutoff gets that by a new connection.
bool Handovers::finish(Connection& connection, const Resting& resting) {
  const bool is_late = runtime_.now >= resting.deadline;
  if (!is_at_rest(connection) && !is_late) return false;
  if (resting.cause) {
    connections_.close(connection, *resting.cause,
                       resting.cause == CloseCause::node_draining ? kDrainingDetail : "");
  } else if (is_at_rest(connection) && connection.session->cutoff == Session::Cutoff::none &&
             (!connection.arrival.is_relayed || relay_host_.pause(connection))) {
    move_out(connection);
  } else if (is_late) {
    connections_.close(connection, CloseCause::session_unavailable,
                       "another node is to lead its session partition: connect again");
  }
  return !connection.is_open();
}

void Handovers::move_out(Connection& connection) {
  Session& session = *connection.session;
  const std::uint8_t partition = partition_of(session);
  const std::string proof =
      session.acl.user() != nullptr ? session.acl.user()->password_hash : std::string();
  std::string bytes = session.persistent->connect;
  bytes.append(connection.held.bytes()).append(connection.partial.bytes());
  connection.held.clear();
  session.last_close = CloseCause::session_unavailable;
  ingress_.note_closed(connection);
  connection.arrival.resumes = true;
  connection.arrival.is_relayed ? relay_host_.move_out(connection, bytes)
                                : relays_.begin(connection, partition, bytes, proof);
}

}  // namespace switchyard::cluster
