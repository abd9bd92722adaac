#include "dataplane/tcp/stack.h"

namespace switchyard::tcp {
namespace {

constexpr Duration kTrimPeriod = std::chrono::seconds(1);

// The count, beside that of all connections, in which one belongs.
std::optional<Count> class_of(const Connection& connection) {
  if (connection.state == State::closed) return {};
  if (connection.state == State::time_wait) return Count::time_wait;
  if (connection.user == UserState::none) return Count::half_open;
  if (connection.user == UserState::gone) return Count::closing;
  return {};
}

}  // namespace

Stack::Stack(Device& device, Settings given, StackCounters& counts, Instant start)
    : settings(std::move(given)), counters(counts), now(start), pool(settings.memory_bytes),
      interface(device, settings.attachment, counts), connections(settings.hash_seed) {
  SWITCHYARD_ASSERT(settings.receive_window_bytes >> kOwnShift <= UINT16_MAX);
}

void Stack::begin_turn(Instant time) {
  now = time;
  sockets.forget_events();
  counters[Count::connections].subtract(spent_.size());
  for (Connection* const connection : spent_) connections.all().erase(*connection);
  spent_.clear();
  timeouts.expire();
  transmitter.flush();
  counters[Count::memory_bytes].set(pool.used());
  if (now < next_trim_) return;
  next_trim_ = now + kTrimPeriod;
  pool.trim();
}

void Stack::receive(Packet& packet) {
  if (packet.kind != Packet::Kind::segment) {
    receive_control(packet);
    interface.answer(packet);
  } else if (!input.receive(packet)) {
    handshakes.receive_unmatched(packet, 0);
  }
}

void Stack::receive_control(const Packet& packet) {
  if (packet.kind == Packet::Kind::too_big) {
    input.receive_too_big(packet);
  } else if (packet.kind != Packet::Kind::echo_request) {
    interface.learn(packet);
  }
}

Duration Stack::longest_wait() const {
  const Instant next = std::min(timeouts.next_deadline(), transmitter.next_deadline());
  return next <= now || sockets.has_events() ? Duration::zero() : next - now;
}

Connection& Stack::add_connection(Flow flow) {
  counters[Count::connections].add();
  return connections.add(flow, pool);
}

void Stack::change(Connection& connection, State state, UserState user) {
  if (const std::optional<Count> before = class_of(connection)) counters[*before].subtract();
  connection.state = state;
  connection.user = user;
  if (const std::optional<Count> after = class_of(connection)) counters[*after].add();
}

void Stack::finish(Connection& connection) {
  change(connection, State::closed, connection.user);
  connection.sender.abandon();
  connection.receiver.reassembly.reset();
  connection.timer.cancel();
  sockets.notify(connection);
  free_if_done(connection);
}

void Stack::abort(Connection& connection) {
  if (connection.state == State::synchronized || connection.state == State::syn_received)
    transmitter.reset(connection);
  finish(connection);
}

// A handle is the flow, so the flow stays taken while there is a user. The slot is kept for the
// rest of the turn, in which callers may still hold it.
void Stack::free_if_done(Connection& connection) {
  if (connection.state != State::closed || connection.has_user()) return;
  connections.unlist(connection);
  if (on_unlisted) on_unlisted(connection);
  spent_.push_back(&connection);
}

}  // namespace switchyard::tcp
