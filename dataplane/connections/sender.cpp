#include "dataplane/connections/sender.h"

#include <algorithm>

#include "dataplane/connections/connections.h"

namespace switchyard {

Sender::Sender(Runtime& runtime, io::Transport& transport, Connections& connections)
    : runtime_(runtime), transport_(transport), connections_(connections),
      parts_(kSendsABatch * kPartsASend) {}

std::size_t Sender::flush() {
  if (touched_.empty()) return 0;
  urgent_ = false;
  const std::uint64_t deliveries = runtime_.stats[Stat::publishes_sent].get();
  const bool is_heavy =
      deliveries - std::exchange(deliveries_at_last_flush_, deliveries) >= kDeliveriesOfAHeavyTurn;
  flushing_.swap(touched_);
  std::span<iovec> spare_parts = parts_;
  std::size_t effort = 0;
  for (const ConnectionId id : flushing_) {
    Connection* const connection = connections_.all().find(id);
    if (connection == nullptr || connection->phase == Connection::Phase::closed) continue;
    if ((is_heavy && may_gather(*connection)) ||
        (effort > kEffortOfAFlush && can_wait(*connection))) {
      touched_.push_back(id);
      continue;
    }
    connection->touched = false;
    if (connection->awaits_room || connection->awaits_commit || connection->output.empty())
      continue;

    connection->last_sent = runtime_.now;
    io::Send& send = sends_.emplace_back(io::Send{socket_of(*connection)});
    send.parts = connection->output.gather(spare_parts.first(kPartsASend));
    for (const iovec& part : send.parts) send.size += part.iov_len;
    effort += kEffortOfASend + send.size;
    if (connection->arrival.is_relayed) {
      relay_last(*connection);
      continue;
    }
    spare_parts = spare_parts.subspan(send.parts.size());
    if (sends_.size() == kSendsABatch) {
      send_batch();
      spare_parts = parts_;
    }
  }
  send_batch();
  const std::size_t work = flushing_.size();
  flushing_.clear();
  return work;
}

// Sends to thousands of subscribers take several turns, so that replies get out between them. A
// turn does no harm to an output that is nearly empty, or that one huge message has filled already.
bool Sender::can_wait(const Connection& connection) const {
  const std::size_t size = connection.output.size();
  return connection.is_open() && connection.reply_bytes == 0 &&
         (size < std::min(kWorthASend, runtime_.output_limit / 2) || size > 4 * kMiB);
}

// A heavy turn is seldom the last, and small sends would be most of its cost. So a subscriber that
// was sent something a moment ago waits for the next turn. Replies never wait.
bool Sender::may_gather(const Connection& connection) const {
  return connection.is_open() && connection.reply_bytes == 0 &&
         connection.output.size() < std::min(kWorthASend, runtime_.output_limit / 2) &&
         runtime_.now - connection.last_sent < runtime_.fabric.settings.longest_gathering;
}

void Sender::relay_last(Connection& connection) {
  io::Send send = sends_.back();
  sends_.pop_back();
  connections_.relayed->send(connection, send);
  after_send(connection, send);
}

void Sender::send_batch() {
  if (sends_.empty()) return;
  transport_.send(sends_);
  for (const io::Send& send : sends_) {
    after_send(connections_.all().at(static_cast<std::uint32_t>(send.socket)), send);
  }
  sends_.clear();
}

void Sender::after_send(Connection& connection, const io::Send& send) {
  // A broken connection is not closed here, since packets that it sent may still be unread.
  connection.send_failed = send.sent == io::Send::kFailed;
  if (connection.send_failed) {
    connection.output.clear();
  } else {
    const auto sent = static_cast<std::size_t>(send.sent);
    runtime_.stats[Stat::bytes_sent].add(sent);
    connection.output.consume(sent);
    connection.awaits_room = sent < send.size;
  }
  connection.reply_bytes = std::min(connection.reply_bytes, connection.output.size());
  if (!connection.output.empty() && !connection.awaits_room) touch(connection);

  if (!connection.is_open() && connection.phase != Connection::Phase::relaying)
    return connections_.linger(connection);
  connections_.protocol_of(connection).note_sent(connection);
  if (!connection.reading) connections_.update_reading(connection);
}

}  // namespace switchyard
