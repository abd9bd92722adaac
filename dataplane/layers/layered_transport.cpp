#include "dataplane/layers/layered_transport.h"

#include <fmt/core.h>

#include <algorithm>

namespace switchyard::layers {
namespace {

using framing::RejectReason;
using io::Reading;
using io::SocketId;
using Kind = io::Event::Kind;

// A chunk, and as much again for what a peer that does not read can make the layers answer.
constexpr std::size_t kMostUnsent = 2 * SendBatcher::kChunkBytes;

void end_input(Channel& channel) {
  if (!std::exchange(channel.input_ended, true)) channel.owes_end = true;
}

// Until the handshakes are over, and under Reading::once, the socket is read one event at a time
// and only while no reply awaits room. So the event that the shard gets leaves nothing under way.
Reading reading_below(const Channel& channel) {
  if (channel.input_ended || channel.queue_ticket != 0 || channel.reading == Reading::off)
    return Reading::off;
  if (channel.finishes || (channel.reading == Reading::on && channel.pipeline.is_established()))
    return Reading::on;
  return channel.awaits_room ? Reading::off : Reading::once;
}

}  // namespace

LayeredTransport::LayeredTransport(std::unique_ptr<io::Transport> below, SharedLayers& shared,
                                   std::size_t shard, const Clock& clock,
                                   const HandshakeLimits& limits)
    : below_(std::move(below)), shared_(shared), rejections_(shared.rejections(shard)),
      clock_(clock), handshake_budget_(limits.budget), handshakes_(limits) {}

std::span<const io::Event> LayeredTransport::poll(Duration wait) {
  events_.clear();
  placed_.clear();
  space_.stream.clear();
  settle_all();
  const bool has_work = !events_.empty() || !hints_.empty() || !handshakes_.empty();
  for (const io::Event& event : below_->poll(has_work ? Duration::zero() : wait)) handle(event);
  advance_handshakes();
  settle_all();

  for (const std::string& hint : hints_) {
    space_.stream.append(hint);
    announce({.kind = Kind::hint}, space_.stream.size() - hint.size());
  }
  hints_.clear();
  for (const Placed& placed : placed_)
    events_[placed.event].bytes = space_.stream.bytes().substr(placed.begin, placed.size);
  return events_;
}

void LayeredTransport::handle(const io::Event& event) {
  if (event.kind == Kind::accepted) accepted_[event.handle] = event.listener;
  const bool has_socket =
      event.kind == Kind::received || event.kind == Kind::writable || event.kind == Kind::ended;
  Channel* const channel = has_socket ? active(event.socket) : nullptr;
  if (channel == nullptr) return events_.push_back(event);
  unsettle(event.socket, *channel);
  if (event.kind == Kind::received) receive(event.socket, *channel, event.bytes);
  if (event.kind == Kind::writable) batcher_.stop_waiting(*channel);
  if (event.kind == Kind::ended) end_input(*channel);
}

void LayeredTransport::receive(SocketId socket, Channel& channel, Bytes bytes) {
  if (channel.input_ended || channel.finishes) return;
  if (!channel.pipeline.is_shaking_hands()) return unwrap(socket, channel, bytes);
  channel.queue_ticket = handshakes_.join(socket, bytes, channel.has_been_answered);
  if (channel.queue_ticket == 0)
    refuse(socket, channel,
           {RejectReason::handshake_line_full, "too many TLS handshakes are waiting"});
}

void LayeredTransport::unwrap(SocketId socket, Channel& channel, Bytes bytes) {
  const std::size_t begin = space_.stream.size();
  const framing::LayerFault fault = channel.pipeline.receive(bytes, space_);
  channel.has_been_answered |= !space_.wire.empty();
  keep_replies(channel);
  if (space_.stream.size() != begin) {
    announce({.kind = Kind::received, .socket = socket}, begin);
    if (channel.reading == Reading::once) {
      channel.reading = Reading::off;
      channel.is_parked = true;
    }
  }
  if (fault) {
    refuse(socket, channel, fault);
  } else if (channel.unsent.size() > kMostUnsent) {
    refuse(socket, channel,
           {RejectReason::replies_unread, "the peer asks for replies and reads none"});
  } else if (channel.pipeline.peer_has_left()) {
    end_input(channel);
  }
}

// Each turn takes at least one step, so a budget below the cost of a signature still works.
void LayeredTransport::advance_handshakes() {
  if (handshakes_.empty()) return;
  const Instant deadline = clock_.now() + handshake_budget_;
  do {
    const HandshakeQueue::Entry entry = handshakes_.take();
    Channel* const channel = active(entry.socket);
    if (channel == nullptr || channel->queue_ticket != entry.ticket) continue;
    channel->queue_ticket = 0;
    unsettle(entry.socket, *channel);
    if (!channel->finishes) unwrap(entry.socket, *channel, entry.bytes);
  } while (!handshakes_.empty() && clock_.now() < deadline);
}

void LayeredTransport::refuse(SocketId socket, Channel& channel, framing::LayerFault fault) {
  rejections_[fault.reason].add();
  hints_.push_back(fmt::format("refused a connection from {}: {}: {}", peer_of(socket),
                               name_of(fault.reason), fault.detail));
  // Closing with bytes unread sends a reset, which can destroy an alert or an HTTP error. So that
  // close is left to the peer, or to the shard's time limit for CONNECT.
  if (!channel.pipeline.is_established() && !channel.unsent.empty()) {
    channel.finishes = true;
  } else {
    end_input(channel);
  }
}

void LayeredTransport::send_close(Channel& channel) {
  channel.pipeline.send_close(space_);
  keep_replies(channel);
}

void LayeredTransport::keep_replies(Channel& channel) {
  if (space_.wire.empty()) return;
  if (!channel.send_failed) channel.unsent.append(space_.wire.bytes());
  space_.wire.clear();
}

// The event's bytes are those of the workspace's stream from `begin` on.
void LayeredTransport::announce(io::Event event, std::size_t begin) {
  placed_.push_back({events_.size(), begin, space_.stream.size() - begin});
  events_.push_back(event);
}

void LayeredTransport::unsettle(SocketId socket, Channel& channel) {
  if (!std::exchange(channel.is_unsettled, true)) unsettled_.push_back(socket);
}

void LayeredTransport::settle_all() {
  for (const SocketId socket : unsettled_) {
    Channel* const channel = active(socket);
    if (channel != nullptr && std::exchange(channel->is_unsettled, false)) settle(socket, *channel);
  }
  unsettled_.clear();
}

// Brings the socket below, and what the shard knows, into line with the channel.
void LayeredTransport::settle(SocketId socket, Channel& channel) {
  if (!channel.is_parked) batcher_.flush(socket, channel);
  if (!channel.awaits_room) {
    if (std::exchange(channel.owes_writable, false))
      events_.push_back({.kind = Kind::writable, .socket = socket});
    if (channel.finishes && !std::exchange(channel.has_finished, true))
      below_->finish_sending(socket);
  }
  if (channel.reading != Reading::off && std::exchange(channel.owes_end, false)) {
    channel.reading = Reading::off;
    events_.push_back({.kind = Kind::ended, .socket = socket});
  }
  below_->read(socket, reading_below(channel));
  channel.passes_through =
      channel.pipeline.is_transparent() && !channel.input_ended && !channel.finishes;
}

void LayeredTransport::send(std::span<io::Send> sends) {
  const auto first_layered = std::partition(
      sends.begin(), sends.end(), [&](const io::Send& each) { return !active(each.socket); });
  if (first_layered != sends.begin()) below_->send({sends.begin(), first_layered});
  for (io::Send& each : std::span(first_layered, sends.end()))
    batcher_.add(*slot(each.socket), each);
  batcher_.finish();
}

void LayeredTransport::open(SocketId socket, io::Handle handle) {
  const auto index = static_cast<std::size_t>(socket);
  if (index >= channels_.size()) channels_.resize(index + 1);
  below_->open(socket, handle);
  const auto fresh = accepted_.extract(handle);
  if (!fresh) {
    slot(socket) = shared_.collect(handle);
    return;
  }
  const std::shared_ptr<const Listeners> listeners = shared_.listeners();
  const Listener& listener = (*listeners)[fresh.mapped()];
  if (listener.is_plain()) return;
  const std::vector<NetworkRange>& proxies = listener.proxy_from;
  slot(socket) = std::make_unique<Channel>(
      framing::Layers{!proxies.empty(), listener.tls, listener.websocket});
  slot(socket)->listener = fresh.mapped();
  if (!proxies.empty() && !NetworkRange::any_contains(proxies, below_->peer_of(socket)))
    refuse(socket, *slot(socket),
           {RejectReason::proxy_not_listed, "the address is not in proxy_from"});
}

void LayeredTransport::read(SocketId socket, Reading reading) {
  Channel* const channel = active(socket);
  if (channel == nullptr) return below_->read(socket, reading);
  channel->reading = reading;
  if (reading != Reading::off) channel->is_parked = false;
  unsettle(socket, *channel);
}

void LayeredTransport::finish_sending(SocketId socket) {
  Channel* const channel = active(socket);
  if (channel == nullptr) return below_->finish_sending(socket);
  send_close(*channel);
  channel->finishes = true;
  channel->is_parked = false;
  unsettle(socket, *channel);
}

void LayeredTransport::close(SocketId socket) {
  if (Channel* const channel = active(socket)) {
    send_close(*channel);
    batcher_.flush(socket, *channel);
    batcher_.stop_waiting(*channel);
  }
  slot(socket).reset();
  below_->close(socket);
}

io::Handle LayeredTransport::detach(SocketId socket, std::size_t home) {
  const io::Handle handle = below_->detach(socket, home);
  if (std::unique_ptr<Channel> channel = std::move(slot(socket))) {
    batcher_.stop_waiting(*channel);
    channel->is_unsettled = false;
    shared_.deposit(handle, std::move(channel));
  }
  return handle;
}

void LayeredTransport::discard(io::Handle handle) {
  if (accepted_.erase(handle) == 0) shared_.collect(handle);
  below_->discard(handle);
}

std::string LayeredTransport::peer_of(SocketId socket) {
  const Channel* const channel = slot(socket).get();
  if (channel == nullptr || channel->pipeline.client().empty()) return below_->peer_of(socket);
  return channel->pipeline.client();
}

std::string LayeredTransport::certified_name(SocketId socket) {
  return slot(socket) ? slot(socket)->pipeline.certified_name() : std::string();
}

io::CertificateReview LayeredTransport::review_certificate(SocketId socket) {
  Channel* const channel = slot(socket).get();
  framing::TlsStream* const tls = channel != nullptr ? channel->pipeline.tls() : nullptr;
  if (tls == nullptr) return {};
  const framing::TlsContext::Shared current = (*shared_.listeners())[channel->listener].tls;
  if (!current || !tls->needs_recheck(*current)) return {};
  const framing::LayerFault fault = tls->recheck(*current);
  if (fault) rejections_[fault.reason].add();
  return {true, fault.detail};
}

}  // namespace switchyard::layers
