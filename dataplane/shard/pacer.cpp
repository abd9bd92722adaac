#include "dataplane/shard/pacer.h"

#include "dataplane/shard/shard.h"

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

std::uint64_t Pacer::shard_turn() const { return shard_.turn; }

std::uint64_t Pacer::measured_steps() const {
  return routed_steps_ + shard_.validation.validator().steps();
}

std::size_t Pacer::root_bit_of(Bytes topic) {
  return hash_of(topic.substr(0, topic.find('/')), 0) % kRootBits;
}

void Pacer::learn_events() {
  roots_.reset();
  steps_of_a_topic_byte_ = steps_of_a_payload_byte_ = 0;
  for (const auto& [id, live] : shard_.validation.all()) {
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

bool Pacer::flush_if_full(Connection& connection) {
  if (!std::exchange(is_batch_full_, false)) return false;
  flush(connection);
  return true;
}

bool Pacer::publish_alone(Connection& connection, const mqtt::Frame& frame) {
  if (!may_go_on(connection)) return false;
  charge(connection, cost_of(connection, frame).certain);
  mqtt::Publish fields;
  const bool is_sound = mqtt::split_publish(frame, connection.version, fields);
  fields.topic = topic_or_alias_of(connection, frame);
  const bool may_be_judged = is_sound && mqtt::is_valid_text(fields.topic) &&
                             connection.session->acl.on_publish(fields.topic).allowed;
  const PayloadChecks::Readiness readiness =
      may_be_judged ? shard_.payload_checks.prepare(connection, fields) : nullptr;
  const bool goes = readiness || !may_be_judged;
  if (goes) shard_.packets.handle(connection, frame);
  flush(connection);
  return goes;
}

bool Pacer::publish_last(Connection& connection, const mqtt::Frame& frame) {
  constexpr std::size_t kShares = 8;
  if (spent() >= kShares * kStepsATurn) return false;
  charge(connection, cost_of(connection, frame).certain);
  shard_.packets.handle(connection, frame);
  flush(connection);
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

void Pacer::flush(Connection& connection) {
  note_turn();
  shard_.publisher.flush();
  possible_in_batch_ = 0;
  const std::uint64_t measured = measured_steps();
  charge(connection, measured - std::exchange(last_measured_, measured));
}

void Pacer::begin_share() {
  turn_ = shard_.turn;
  spent_ = possible_in_batch_ = 0;
  last_measured_ = measured_steps();
}

std::size_t Pacer::advance() {
  const std::size_t routes = shard_.fabric.trie.most_matches();
  steps_of_routing_ = routes > kUsualRoutes ? kStepsOfARoute * routes : 0;
  const std::size_t count = waiting_.size();
  std::erase_if(waiting_, [&](const auto& entry) {
    if (entry.second > shard_.turn) return false;
    Connection* const connection = shard_.connections.all().find(entry.first);
    if (connection != nullptr && connection->is_open()) shard_.ingress.resume(*connection->session);
    return true;
  });
  return count;
}

}  // namespace switchyard
