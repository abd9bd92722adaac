#include "dataplane/shard/publisher.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {

using mqtt::Qos;
using mqtt::Reason;

Publisher::Publisher(Shard& shard)
    : shard_(shard), matcher_(shard.fabric.trie, shard.index), rewritten_(shard.pool) {}

bool Publisher::take_plain(Connection& connection, Bytes& bytes) {
  const mqtt::Version version = connection.version;
  const std::size_t max_levels = shard_.limits.max_topic_levels;
  const std::size_t max_size = std::min(shard_.limits.max_packet_bytes, kLargePacket);
  Bytes rest = bytes;
  std::size_t size = size_;
  for (; size < kBatch; ++size) {
    const mqtt::Header header = mqtt::read_header(rest);
    if (!header.whole_in(rest) || header.packet_size > max_size) break;
    const mqtt::Frame frame = header.frame_in(rest);
    mqtt::Publish fields;
    if (frame.type() != mqtt::PacketType::publish || !frame.has_shortest_length() ||
        !mqtt::split_publish(frame, version, fields) ||
        !mqtt::is_plain_publish(fields, max_levels)) {
      break;
    }
    entries_[size] = {&connection, rest.data(), header.packet_size, fields.packet_id};
    topics_[size] = fields.topic;
    rest.remove_prefix(header.packet_size);
  }
  if (size == size_) return false;
  bytes = rest;
  size_ = size;
  if (size_ == kBatch) route_batch();
  return true;
}

void Publisher::add(Connection& connection, Bytes packet, const mqtt::Publish& fields) {
  entries_[size_] = {&connection, packet.data(), static_cast<std::uint32_t>(packet.size()),
                     fields.packet_id};
  topics_[size_] = fields.topic;
  if (++size_ == kBatch) route_batch();
}

void Publisher::add_rewritten(Connection& connection, const mqtt::Publish& fields) {
  const std::size_t size = mqtt::encoded_size(fields, connection.version);
  if (size > rewritten_.spare()) {
    flush();  // The batch points into the buffer, which is about to move.
    rewritten_.reserve(std::max(size, 2 * kLargePacket));
  }
  char* const packet = rewritten_.extend(size);
  mqtt::put_publish(packet, fields, connection.version);
  add(connection, {packet, size}, fields_of({packet, size}, connection.version));
}

void Publisher::route_batch() {
  matcher_.match({topics_.data(), size_});
  for (const matcher::Value value : matcher_.all_values()) {
    if (const RouteAddress route(value); route.shard() == shard_.index)
      shard_.routes.prefetch(route.id());
  }
  shard_.stats[Stat::publishes_received].add(size_);
  for (std::size_t first = 0; first < size_;) {
    const std::size_t end = end_of_run(first);
    if (!entries_[first].connection->is_open()) {
      shard_.stats[DropCause::connection_ended].add(std::max<std::size_t>(end - first, 1));
    } else if (end == first) {
      route_alone(first);
    } else {
      route_together(first, end);
    }
    first = std::max(end, first + 1);
    shard_.sender.flush_if_urgent();
  }
  size_ = 0;
  rewritten_.clear();
}

// Returns `first` for a message that needs an answer or a check of its own.
std::size_t Publisher::end_of_run(std::size_t first) const {
  const Entry& head = entries_[first];
  const auto first_byte = static_cast<std::uint8_t>(head.packet[0]);
  const Qos qos = mqtt::qos_of(first_byte);
  if ((first_byte & mqtt::kRetainFlag) != 0 || qos == Qos::exactly_once ||
      topics_[first][0] == '$' ||
      (qos == Qos::at_least_once && shard_.limits.overflow == Overflow::refuse)) {
    return first;
  }
  const Routes routes = matcher_.values(first);
  const std::size_t most_bytes = std::min(shard_.sender.output_limit() / 2, 64 * kKiB);
  std::size_t bytes = head.size;
  std::size_t end = first + 1;
  for (; end < size_ && head.size < kLargePacket; bytes += entries_[end++].size) {
    const Entry& next = entries_[end];
    const Routes next_routes = matcher_.values(end);
    const bool same_routes =
        next_routes.size() == routes.size() &&
        std::mismatch(routes.begin(), routes.end(), next_routes.begin()).first == routes.end();
    if (!same_routes || next.packet != head.packet + bytes || next.connection != head.connection ||
        next.packet[0] != head.packet[0] || topics_[end][0] == '$' || next.size >= kLargePacket ||
        bytes + next.size > most_bytes) {
      break;
    }
  }
  return end;
}

void Publisher::route_together(std::size_t first, std::size_t end) {
  const Entry& head = entries_[first];
  const Entry& last = entries_[end - 1];
  Session& session = *head.connection->session;
  const Run run{{head.packet, last.packet + last.size},
                static_cast<std::uint32_t>(end - first),
                head.connection->version};
  const Routes routes = matcher_.values(first);
  route(run, routes, {shard_.address_of(session), 0, Origin::Report::refusal});
  if (run.qos() == Qos::at_most_once) return;

  const Reason reason = routes.empty() ? Reason::no_matching_subscribers : Reason::success;
  for (std::size_t index = first; index < end; ++index) {
    shard_.acks.send(session, {.packet_id = entries_[index].packet_id, .reason = reason});
  }
}

void Publisher::route_alone(std::size_t index) {
  const Entry& entry = entries_[index];
  Connection& connection = *entry.connection;
  Session& session = *connection.session;
  const Run run{{entry.packet, entry.size}, 1, connection.version};
  const Routes routes = matcher_.values(index);
  PendingAck ack{.packet_id = entry.packet_id, .qos = run.qos()};

  if (is_system_topic(topics_[index])) {
    shard_.stats[DropCause::not_authorized].add();
    ack.reason = Reason::not_authorized;
    ack.detail = "clients cannot publish under $SYS";
    if (ack.qos != Qos::at_most_once) shard_.acks.send(session, ack);
    return;
  }
  if (ack.qos == Qos::exactly_once) {
    // MQTT-4.3.3-10: until its PUBREL, the same id is the same message.
    if (session.unreleased.find(ack.packet_id) != nullptr) return shard_.acks.send(session, ack);
    if (connection.is_v5() && session.unreleased.size() >= shard_.limits.receive_maximum) {
      return shard_.connections.close(connection, CloseCause::receive_maximum_exceeded);
    }
    session.unreleased.insert(ack.packet_id, 0);
  }
  if (routes.empty() && !run.retain()) ack.reason = Reason::no_matching_subscribers;

  const Origin unanswered{shard_.address_of(session), 0, Origin::Report::refusal};
  const bool answered = ack.qos != Qos::at_most_once;
  const Origin origin = answered ? shard_.acks.open(session, ack) : unanswered;
  // Subscribers are asked for a verdict only when they may refuse.
  route(run, routes, shard_.limits.overflow == Overflow::refuse ? origin : unanswered);
  if (run.retain()) shard_.retained.keep(run, topics_[index], origin);
  if (answered) shard_.acks.report(origin, {});
}

void Publisher::publish(Bytes packet) {
  SWITCHYARD_ASSERT(size_ == 0);
  const Run run{packet};
  const Bytes topic = fields_of(packet, run.version).topic;
  matcher_.match({&topic, 1});
  route(run, matcher_.values(0), {});
  if (run.retain()) shard_.retained.keep(run, topic, {});
}

// Each shard gets one record with all of its routes, so that it can merge overlapping filters.
// A shared group is a recipient of its own.
void Publisher::route(const Run& run, Routes routes, const Origin& origin) {
  if (routes.size() > 1) {
    sorted_.assign(routes.begin(), routes.end());
    std::sort(sorted_.begin(), sorted_.end());
    routes = sorted_;
  }
  while (!routes.empty()) {
    const RouteAddress head(routes[0]);
    std::size_t count = 1;
    for (; head.kind() != RouteKind::group && count < routes.size(); ++count) {
      const RouteAddress next(routes[count]);
      if (next.shard() != head.shard() || next.kind() == RouteKind::group) break;
    }
    if (head.kind() != RouteKind::exception) send(run, routes.first(count), origin);
    routes = routes.subspan(count);
  }
}

void Publisher::send(const Run& run, Routes routes, const Origin& origin) {
  shard_.acks.expect(origin);
  const ShardIndex to = RouteAddress(routes[0]).shard();
  if (to == shard_.index) return shard_.fanout.deliver(run, routes, origin);
  shard_.stats[Stat::publishes_forwarded].add(run.count);
  const record::Publish publish{origin, static_cast<std::uint32_t>(routes.size()),
                                static_cast<std::uint16_t>(run.count), run.version};
  shard_.outbox.forward(to, publish,
                        Bytes(reinterpret_cast<const char*>(routes.data()), routes.size_bytes()),
                        run.packets);
}

bool Publisher::is_excepted(const Session& session, Bytes topic) {
  if (session.exceptions == 0) return false;
  SWITCHYARD_ASSERT(size_ == 0);
  matcher_.match({&topic, 1});
  const Routes routes = matcher_.values(0);
  return std::any_of(routes.begin(), routes.end(), [&](matcher::Value value) {
    const RouteAddress route(value);
    return route.shard() == shard_.index && route.kind() == RouteKind::exception &&
           shard_.routes.find(route.id()) != nullptr &&
           session.subscriptions.find(route.id().index) != nullptr;
  });
}

}  // namespace switchyard
