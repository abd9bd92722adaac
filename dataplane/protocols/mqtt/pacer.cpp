#include "dataplane/protocols/mqtt/pacer.h"

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/protocols/mqtt/client_publishes.h"
#include "dataplane/protocols/mqtt/packets.h"
#include "dataplane/routing/router.h"

namespace switchyard {
namespace {

// For a packet that may be malformed: the error comes when it is handled.
Bytes topic_or_alias_of(const Connection& connection, const mqtt::Frame& frame) {
  const Bytes topic = mqtt::Reader(frame.body()).counted();
  mqtt::Publish fields;
  if (!topic.empty() || !connection.inbound_aliases ||
      !mqtt::split_publish(frame, connection.version, fields))
    return topic;
  const auto alias = mqtt::find_property(fields.properties, mqtt::PropertyId::topic_alias).number;
  return connection.inbound_aliases->find(static_cast<std::uint16_t>(alias));
}

}  // namespace

std::uint64_t Pacer::measured_steps() const {
  return kStepsOfARoute * router_.routes_served() + validation_.validator().steps();
}

std::size_t Pacer::root_bit_of(Bytes topic) {
  return hash_of(topic.substr(0, topic.find('/')), 0) % kRootBits;
}

void Pacer::learn_events() {
  roots_.reset();
  steps_of_a_topic_byte_ = steps_of_a_payload_byte_ = 0;
  for (const auto& [id, live] : validation_.all()) {
    if (!live.event || live.event->enforce == catalog::Enforce::off) continue;
    const catalog::Event& event = *live.event;
    if (!event.schema && event.topic.steps_of_a_byte() == 0) continue;
    roots_.set(root_bit_of(event.topic.root()));
    steps_of_a_topic_byte_ = std::max(steps_of_a_topic_byte_, event.topic.steps_of_a_byte());
    if (event.schema)
      steps_of_a_payload_byte_ =
          std::max(steps_of_a_payload_byte_, event.schema->steps_of_a_byte());
  }
  has_costly_events_ = roots_.any();
}

Pacer::Cost Pacer::cost_of(const Connection& connection, const mqtt::Frame& frame) const {
  const Bytes topic = topic_or_alias_of(connection, frame);
  const Session& session = *connection.session;
  const std::size_t rules = session.acl.publish_steps();
  // An alias makes a small packet as costly as its topic is long.
  Cost cost{topic.size() > frame.packet.size() ? topic.size() : 0, steps_of_routing_};
  if (rules > kStepsOfACheapProfile) cost.certain += rules + topic.size();
  if (!has_costly_events_ || !roots_[root_bit_of(topic)]) return cost;
  cost.certain += std::min(topic.size() * steps_of_a_topic_byte_, catalog::Template::kMostSteps);
  if (steps_of_a_payload_byte_ != 0)
    cost.possible += catalog::Schema::most_steps(frame.packet.size(), steps_of_a_payload_byte_);
  return cost;
}

std::size_t Pacer::admit(Connection& connection, Bytes bytes) {
  constexpr std::size_t kMostAtOnce = 1024;
  is_batch_full_ = false;
  if (bytes.empty() || !may_go_on(connection)) return 0;
  Bytes rest = bytes;
  std::size_t certain = 0;
  for (std::size_t count = 0; count < kMostAtOnce && spent_ + certain < kStepsATurn; ++count) {
    const mqtt::Header header = mqtt::read_header(rest);
    if (!header.whole_in(rest) || header.frame_in(rest).type() != mqtt::PacketType::publish) break;
    const Cost cost = cost_of(connection, header.frame_in(rest));
    if (possible_in_batch_ + cost.possible > kStepsOfABatch) {
      is_batch_full_ = possible_in_batch_ != 0;
      break;
    }
    possible_in_batch_ += cost.possible;
    certain += cost.certain;
    rest.remove_prefix(header.packet_size);
  }
  charge(connection, certain);
  return bytes.size() - rest.size();
}

bool Pacer::route_if_full(Connection& connection) {
  if (!std::exchange(is_batch_full_, false)) return false;
  route(connection);
  return true;
}

bool Pacer::publish_alone(Connection& connection, const mqtt::Frame& frame) {
  if (!may_go_on(connection)) return false;
  charge(connection, cost_of(connection, frame).certain);
  mqtt::Publish fields;
  const bool is_sound = mqtt::split_publish(frame, connection.version, fields);
  fields.topic = topic_or_alias_of(connection, frame);
  const bool needs_check =
      is_sound && mqtt::is_valid_text(fields.topic) &&
      policy_.check_rights(publisher_of(*connection.session, PublishSource::client),
                           fields.topic) == PublishRefusal::none;
  // The check is for this message alone, so the batch must have no other.
  route(connection);
  const std::optional<CheckedPayload> checked =
      needs_check ? check_payload(connection, fields) : CheckedPayload{};
  if (checked) packets_.handle(connection, frame);
  route(connection, checked ? &*checked : nullptr);
  return checked.has_value();
}

// After nothing, the packet must be the first that the connection holds. The connection is resumed
// when the check is done.
std::optional<CheckedPayload> Pacer::check_payload(Connection& connection,
                                                   const mqtt::Publish& message) {
  PayloadChecks::Pending pending;
  if (auto entry = checks_.extract(id_of(connection))) pending = std::move(entry.mapped());
  if (auto checked = payload_checks_.check_or_queue(pending, message)) return checked;
  // A payload is the end of its packet.
  pending->payload = [&connection, size = message.payload.size()] {
    Bytes held = connection.is_open() ? connection.held.bytes() : Bytes();
    if (held.empty()) return held;
    const Bytes packet = mqtt::take_frame(held).packet;
    return packet.substr(packet.size() - size);
  };
  pending->on_done = [this, &connection] {
    if (connection.is_open()) connections_.resume(*connection.session);
  };
  checks_.emplace(id_of(connection), std::move(pending));
  return std::nullopt;
}

bool Pacer::publish_last(Connection& connection, const mqtt::Frame& frame) {
  constexpr std::size_t kShares = 8;
  if (spent() >= kShares * kStepsATurn) return false;
  charge(connection, cost_of(connection, frame).certain);
  packets_.handle(connection, frame);
  route(connection);
  return true;
}

bool Pacer::may_go_on(Connection& connection) {
  note_turn();
  if (spent_ >= kStepsATurn) waiting_.try_emplace(id_of(connection), turn_);
  return waiting_.empty() || !waiting_.contains(id_of(connection));
}

// In the turn that it sits out, the others' packets are read and answered.
void Pacer::charge(Connection& connection, std::size_t steps) {
  note_turn();
  if (steps != 0 && (spent_ += steps) >= kStepsATurn) waiting_[id_of(connection)] = turn_ + 2;
}

void Pacer::route(Connection& connection, const CheckedPayload* checked) {
  note_turn();
  client_publishes_.route_pending(checked);
  possible_in_batch_ = 0;
  const std::uint64_t measured = measured_steps();
  charge(connection, measured - std::exchange(last_measured_, measured));
}

void Pacer::begin_share() {
  turn_ = runtime_.turn;
  spent_ = possible_in_batch_ = 0;
  last_measured_ = measured_steps();
}

std::size_t Pacer::advance() {
  SWITCHYARD_ASSERT(client_publishes_.is_empty());
  const std::size_t routes = runtime_.fabric.trie.most_matches();
  steps_of_routing_ = routes > kUsualRoutes ? kStepsOfARoute * routes : 0;
  const std::size_t count = waiting_.size();
  std::erase_if(waiting_, [&](const auto& entry) {
    if (entry.second > runtime_.turn) return false;
    Connection* const connection = connections_.all().find(entry.first);
    if (connection != nullptr && connection->is_open()) connections_.resume(*connection->session);
    return true;
  });
  return count;
}

}  // namespace switchyard
