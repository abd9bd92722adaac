#include "dataplane/tcp/steering.h"

#include "dataplane/tcp/migration.h"

namespace switchyard::tcp {
namespace {

constexpr std::size_t kMostLent = Device::kMostKeptFrames - Steering::kFramesATurn;
// Loans alone, which have their own limit, never fill a lane of this size.
constexpr std::size_t kLaneBytes = kMiB;

}  // namespace

Steering::Steering(SharedState& shared, std::uint16_t shard, Stack& stack, Device& device)
    : shared_(shared), shard_(shard), stack_(stack), device_(device),
      forwards_(shared.settings.hash_seed), spent_(shared.shards()) {
  for (std::uint16_t to = 0; to < shared.shards(); ++to)
    senders_.emplace_back(shared.lane(shard, to), stack.pool, kLaneBytes);
  stack.on_unlisted = [this](const Connection& connection) {
    if (connection.ingress_shard != shard_)
      write(connection.ingress_shard, Kind::departure, bytes_of(connection.flow));
  };
}

void Steering::receive(Packet& packet, const Frame& frame) {
  if (packet.kind != Packet::Kind::segment) [[unlikely]] {
    stack_.receive(packet);
    if (packet.kind != Packet::Kind::echo_request) broadcast(packet);
    return discard(frame);
  }
  if (stack_.input.receive(packet)) return discard(frame);
  const std::uint64_t hash = packet.flow().hash(shared_.settings.hash_seed);
  const auto by_hash = static_cast<std::uint16_t>(hash * shared_.shards() >> 32);
  route(packet, frame.buffer, shard_, frame.steered ? shard_ : by_hash);
}

// For a segment that has no connection here.
void Steering::route(const Packet& packet, void* buffer, std::uint16_t lender,
                     std::uint16_t ingress_shard) {
  const Forward* const forward = ingress_shard == shard_ ? forwards_.find(packet.flow()) : nullptr;
  const std::uint16_t to = forward != nullptr ? forward->home : ingress_shard;
  if (to == shard_) {
    stack_.handshakes.receive_unmatched(packet, shard_);
  } else if (lender == shard_ && lent_ >= kMostLent) {
    stack_.counters[Drop::steering_full].add();
  } else {
    if (lender == shard_) ++lent_;
    stack_.counters[Count::frames_steered].add();
    return write(to, Kind::loan, bytes_of(Loan{packet, buffer, lender, ingress_shard}));
  }
  spent_[lender].push_back(buffer);
}

// ARP packets and ICMP errors have no payload, and so need no frame.
void Steering::broadcast(const Packet& packet) {
  for (std::uint16_t to = 0; to < shared_.shards(); ++to) {
    if (to == shard_) continue;
    if (senders_[to].congested()) {
      stack_.counters[Drop::steering_full].add();
    } else {
      write(to, Kind::control, bytes_of(packet));
    }
  }
}

void Steering::move(Connection& connection, std::uint16_t home) {
  SWITCHYARD_ASSERT(connection.ingress_shard == shard_ && home != shard_);
  forwards_.add(connection.flow, home);
  write(home, Kind::connection, export_connection(stack_, connection));
  senders_[home].flush();
}

std::size_t Steering::drain() {
  std::size_t count = 0;
  for (std::uint16_t from = 0; from < shared_.shards(); ++from)
    count += shared_.lane(from, shard_).drain([&](Bytes record) { dispatch(record); });
  return count;
}

void Steering::dispatch(Bytes record) {
  const Bytes body = record.substr(sizeof(Kind));
  switch (load<Kind>(record.data())) {
    case Kind::loan: {
      auto loan = load<Loan>(body.data());
      if (loan.lender == shard_) --lent_;
      if (stack_.input.receive(loan.packet)) return spent_[loan.lender].push_back(loan.buffer);
      return route(loan.packet, loan.buffer, loan.lender, loan.ingress_shard);
    }
    case Kind::returned:
      for (std::size_t at = 0; at < body.size(); at += sizeof(void*), --lent_)
        spent_[shard_].push_back(load<void*>(&body[at]));
      return;
    case Kind::connection: return import_connection(stack_, body);
    case Kind::departure: {
      Forward& forward = *forwards_.find(load<Flow>(body.data()));
      forwards_.unlist(forward);
      return forwards_.all().erase(forward);
    }
    case Kind::control: return stack_.receive_control(load<Packet>(body.data()));
  }
}

void Steering::release_frames() {
  for (std::uint16_t lender = 0; lender < shared_.shards(); ++lender) {
    std::vector<void*>& buffers = spent_[lender];
    if (buffers.empty()) continue;
    if (lender == shard_) {
      device_.release(buffers);
    } else {
      write(lender, Kind::returned,
            {reinterpret_cast<const char*>(buffers.data()), buffers.size() * sizeof(void*)});
    }
    buffers.clear();
  }
}

void Steering::flush() {
  for (LaneSender& sender : senders_) sender.flush();
}

}  // namespace switchyard::tcp
