#include "dataplane/streaming/dead_letters.h"

#include <fmt/format.h>

#include "dataplane/delivery/transactional_outbox.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/recovery.h"
#include "dataplane/routing/publish_policy.h"
#include "dataplane/session/wire_filter.h"
#include "dataplane/streaming/named_fetches.h"

namespace switchyard {
namespace {

constexpr Bytes kOriginStream = "origin_stream";
constexpr Bytes kOriginSubscription = "origin_subscription";

// A stream may record the topic of its own dead letters, which must not go round for ever.
bool has_been_dead_letter_of(Bytes properties, Bytes stream, Bytes subscription) {
  Bytes last_stream;
  for (mqtt::Property property; mqtt::next_property(properties, property);) {
    if (property.id != mqtt::PropertyId::user_property) continue;
    if (property.text == kOriginStream) last_stream = property.value;
    if (property.text == kOriginSubscription && property.value == subscription &&
        last_stream == stream)
      return true;
  }
  return false;
}

}  // namespace

log::Log* DeadLetters::log() const {
  return commits_.storage.find(dead_letters_of(dispatcher_.subscription().id));
}

// Redriven dead letters are part of the backlog. If they counted here, a full log would keep them
// from being dead-lettered again.
std::uint64_t DeadLetters::kept_bytes() const {
  const log::Log* const letters = log();
  const stream::LogLocation& first = dispatcher_.redriven();
  if (letters == nullptr || first.offset >= letters->end().offset) return 0;
  const std::uint64_t position = first.has_frame() ? first.frame_position : 0;
  return letters->end().position -
         std::clamp(position, letters->start().position, letters->end().position);
}

bool DeadLetters::has_room() const {
  return kept_bytes() < runtime_.fabric.settings.storage.dead_letter_bytes;
}

bool DeadLetters::add(const stream::DeadLetterEntry& letter) {
  log::Storage& storage = commits_.storage;
  if (!recovery_.is_over() || !commits_.is_well() || storage.is_congested() ||
      transactions_.is_congested())
    return false;
  letter.put_at(storage.append(storage.open(dead_letters_of(dispatcher_.subscription().id)),
                               letter.size(), 1));
  publish(letter);
  return true;
}

std::string DeadLetters::stream_name() const {
  return dispatcher_.stream().space + '/' + dispatcher_.stream().name;
}

void DeadLetters::publish(const stream::DeadLetterEntry& letter) {
  const stream::Subscription& subscription = dispatcher_.subscription();
  SWITCHYARD_ASSERT(subscription.dead_letter);
  const std::string stream = stream_name();
  const auto withhold = [&](Bytes why) {
    runtime_.stats[DropCause::dead_letter_unpublished].add();
    runtime_.notices.post([&] {
      return fmt::format("a dead letter of subscription {} is kept but not published: {}",
                         quoted(stream + '/' + subscription.name), why);
    });
  };
  mqtt::Publish fields = letter.message.fields();
  const Bytes properties = fields.properties;
  if (has_been_dead_letter_of(properties, stream, subscription.name))
    return withhold("it is one of its own earlier dead letters");
  const std::optional<std::string> topic = subscription.dead_letter->topic.evaluate(
      {.topic = fields.topic, .payload = fields.payload, .user_property = [&](Bytes name) {
         return mqtt::find_user_property(properties, name);
       }});
  if (!topic) return withhold("it lacks a value that the dead-letter topic needs");
  if (topic->size() > UINT16_MAX || mqtt::check_topic(*topic, runtime_.limits.max_topic_levels) ||
      policy_.check_rights({PublishSource::dead_letter}, *topic) != PublishRefusal::none ||
      is_named_subscription(*topic))
    return withhold("nobody may publish to " + quoted(*topic));

  mqtt::omit_property(fields, mqtt::find_property(properties, mqtt::PropertyId::message_expiry));
  mqtt::Writer more;
  more.raw(fields.extra_properties);
  const auto add = [&](Bytes name, Bytes value) {
    more.u8(mqtt::PropertyId::user_property).counted(name).counted(value);
  };
  add(kOriginStream, stream);
  add(kOriginSubscription, subscription.name);
  add("origin_topic", fields.topic);
  add("origin_partition", std::to_string(letter.message.partition));
  add("origin_offset", std::to_string(letter.message.offset));
  add("attempts", std::to_string(letter.attempts));
  add("reason", stream::name_of(letter.last));
  const mqtt::Publish dead{.topic = *topic,
                           .payload = fields.payload,
                           .qos = mqtt::Qos::at_least_once,
                           .packet_id = 1,
                           .properties = fields.properties,
                           .extra_properties = more.bytes()};
  if (mqtt::encoded_size(dead, mqtt::Version::v5) > mqtt::kMaxPacketSize)
    return withhold("with its origin it is too large for MQTT");
  transactions_.publish(Message::encode(runtime_.pool, dead, mqtt::Version::v5, runtime_.now));
}

std::uint64_t DeadLetters::count_and_roll() {
  log::Log* const letters = log();
  const std::uint64_t before = dispatcher_.redriven().offset;
  if (letters == nullptr || letters->visible().offset <= before) return 0;
  letters->roll();
  return letters->visible().offset - before;
}

std::uint64_t DeadLetters::redrive() {
  const std::uint64_t count = count_and_roll();
  if (count != 0) dispatcher_.redrive(log()->visible());
  return count;
}

Result<std::uint64_t> DeadLetters::purge() {
  const std::uint64_t count = count_and_roll();
  if (count != 0 && !dispatcher_.purge(log()->visible()))
    return Error{"too many earlier redrives are still to be delivered; consume those first"};
  return count;
}

void DeadLetters::release_redriven() {
  const log::Log* const letters = log();
  if (letters == nullptr || letters->segments().empty() ||
      letters->end_of_segment(0).offset > dispatcher_.redriven().offset)
    return;
  const std::uint64_t needed = dispatcher_.first_letter_needed();
  std::size_t done = 0;
  while (done < letters->segments().size() && letters->end_of_segment(done).offset <= needed)
    ++done;
  if (done == 0) return;
  commits_.after([&storage = commits_.storage, name = letters->name(),
                  position = letters->end_of_segment(done - 1).position] {
    if (log::Log* const still = storage.find(name)) storage.trim(*still, position);
  });
}

void DeadLetters::review() {
  const log::Log* const letters = log();
  if (letters == nullptr) return;
  dispatcher_.note_first_letter(letters->start());
  // A repair may have cut the log short.
  if (dispatcher_.redriven().offset > letters->end().offset)
    dispatcher_.redrive(letters->visible());
  const stream::Subscription& subscription = dispatcher_.subscription();
  subscription.gauge->dead.set(letters->end().offset - dispatcher_.redriven().offset);
  subscription.gauge->dead_bytes.set(kept_bytes());
  if (std::exchange(was_full_, !has_room()) || !was_full_) return;
  runtime_.notices.insist(fmt::format(
      "the dead letters of subscription {} are at their limit, so messages that run out of "
      "attempts stay unacknowledged: redrive or purge them",
      quoted(stream_name() + '/' + subscription.name)));
}

}  // namespace switchyard
