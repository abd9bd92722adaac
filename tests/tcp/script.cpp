#include "tests/tcp/script.h"

#include "tests/support/noise.h"

namespace switchyard::testing {
namespace {

constexpr Duration kTimerTick = 17ms;

}  // namespace

void Expected::check(const std::string& sent) const {
  if (sent != text) ADD_FAILURE_AT(file, line) << "expected: " << text << "\n    sent: " << sent;
}

bool Party::got_stream(std::size_t size) const { return received == noise(1, size); }

tcp::Settings usual_host() { return settings_of(Ethernet::server); }

Script::Script(const tcp::Settings& settings) : host(device(), settings, clock_) {
  use(Peer().port);
}

Script::~Script() = default;

Party& Script::use(std::uint16_t port) {
  peer = &parties_[port];
  peer->port = port;
  return *peer;
}

void Script::handle(const io::Event& event) {
  Party& party = parties_.at(event.kind == io::Event::Kind::accepted
                                 ? tcp::flow_of(event.handle).peer_port
                                 : static_cast<std::uint16_t>(event.socket));
  if (event.kind == io::Event::Kind::accepted) {
    party.accepted = true;
    host.stack.sockets.open(party.socket(), event.handle);
    if (party.reads) host.stack.sockets.read(party.socket(), io::Reading::on);
  }
  party.received += event.bytes;
  if (event.kind == io::Event::Kind::writable) ++party.writable_events;
  if (event.kind == io::Event::Kind::ended) party.ended = true;
}

void Script::run() {
  do {
    for (const io::Event& event : host.turn()) handle(event);
  } while (host.next_turn() <= clock_.now());
}

std::string Script::settle() {
  run();
  return peer->hear(ethernet_.queue(Ethernet::client));
}

std::string Script::pass(Duration duration) {
  for (const Instant end = clock_.now() + duration; clock_.now() < end; run())
    clock_.instant = std::clamp(host.next_turn(), clock_.now(), end);
  return settle();
}

void Script::wait(Duration duration, const Expected& expected) { expected.check(pass(duration)); }

void Script::after(Duration delay, const Expected& expected) {
  if (const std::string early = pass(delay - 1ns); !early.empty())
    return expected.check("too early: " + early);
  const Instant end = clock_.now() + kTimerTick;
  std::string sent;
  while (sent.empty() && clock_.now() < end)
    sent = pass(std::min(host.next_turn(), end) - clock_.now());
  expected.check(sent);
}

void Script::establish(Duration round_trip) {
  send("S 0", "SA 0 ack 1");
  wait(round_trip, "");
  send("A 1 ack 1", "");
  EXPECT_TRUE(peer->accepted);
}

void Script::send(Bytes line, const Expected& expected) {
  inject(peer->frame_of(peer->segment_of(line)), expected);
}

void Script::inject(Bytes frame, const Expected& expected) {
  device().deliver(frame);
  expected.check(settle());
}

void Script::write(std::size_t size, const Expected& expected) {
  const std::int64_t taken = host.send(peer->socket(), noise(peer->written + 1, size));
  if (taken == io::Send::kFailed) return expected.check("failed");
  peer->written += taken;
  expected.check(settle());
}

void Script::read(io::Reading reading, const Expected& expected) {
  host.stack.sockets.read(peer->socket(), reading);
  expected.check(settle());
}

void Script::finish_sending(const Expected& expected) {
  host.stack.sockets.finish_sending(host.stack.sockets.at(peer->socket()));
  expected.check(settle());
}

void Script::close(const Expected& expected) {
  host.stack.sockets.close(host.stack.sockets.at(peer->socket()));
  run();
  expected.check(settle());
}

void Script::connect(const Expected& expected) {
  host.connect(peer->socket(), peer->flow());
  read(io::Reading::on, expected);
}

}  // namespace switchyard::testing
