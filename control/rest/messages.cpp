#include "control/rest/messages.h"

#include <fmt/core.h>

#include <cmath>

#include "control/common/encodings.h"
#include "control/config/values.h"
#include "control/streams/quantities.h"
#include "dataplane/base/base64.h"

namespace switchyard {
namespace {

using mqtt::PropertyId;

constexpr std::size_t kMostMessages = 10'000;
constexpr std::size_t kMostUserProperties = 1000;

// From NAME, which is text, or NAME_base64.
std::optional<std::string> read_bytes(const Field& object, const std::string& name) {
  const std::optional<Field> text = object.find(name);
  const std::optional<Field> encoded = object.find(name + "_base64");
  if (!encoded) return text ? std::optional(text->text()) : std::nullopt;
  if (text) encoded->refuse(fmt::format("give {0} or {0}_base64, not both", name));
  std::optional<std::string> bytes = from_base64(encoded->text());
  if (!bytes) encoded->refuse("it is not base64");
  return bytes;
}

Json::Member describe_bytes(const std::string& name, Bytes bytes) {
  if (is_utf8(bytes)) return {name, bytes};
  return {name + "_base64", to_base64(bytes)};
}

std::uint32_t read_seconds(const Field& field) {
  Result<Duration> time = parse_duration(field.text());
  if (!time) field.refuse(time.error().message);
  // parse_duration gives no more than fits.
  return static_cast<std::uint32_t>(std::chrono::ceil<std::chrono::seconds>(*time).count());
}

// An object is handier, but only pairs can repeat a name.
void write_user_properties(const Field& given, mqtt::Writer& out) {
  const auto write = [&](const Field& name, const Field& value) {
    out.u8(PropertyId::user_property).counted(name.short_text()).counted(value.short_text());
  };
  if (const auto* const members = given.value().as<Json::Object>()) {
    if (members->size() > kMostUserProperties)
      given.refuse(fmt::format("it has over {} items", kMostUserProperties));
    for (const Json::Member& member : *members)
      write(Field(Json(member.name), given.path_to(member.name)), given.member(member));
    return;
  }
  for (const Field& item : given.items(kMostUserProperties)) {
    const std::vector<Field> pair = item.items(2);
    if (pair.size() != 2) item.refuse("it must be a name and a value");
    write(pair[0], pair[1]);
  }
}

std::string read_properties(const Field& body, Bytes payload) {
  body.allow_only({"payload_format", "message_expiry", "content_type", "response_topic",
                   "correlation_data", "correlation_data_base64", "user_properties"});
  mqtt::Writer out;
  if (const auto format = body.find("payload_format")) {
    const std::uint32_t is_text = format->whole_number(1);
    if (is_text != 0 && !is_utf8(payload)) format->refuse("the payload is not UTF-8");
    out.u8(PropertyId::payload_format).u8(is_text);
  }
  if (const auto expiry = body.find("message_expiry"))
    out.u8(PropertyId::message_expiry).u32(read_seconds(*expiry));
  if (const auto type = body.find("content_type"))
    out.u8(PropertyId::content_type).counted(type->short_text());
  if (const auto topic = body.find("response_topic")) {
    check_topic(topic->text(), SIZE_MAX, body.path_to("response_topic"));
    out.u8(PropertyId::response_topic).counted(topic->text());
  }
  if (const auto data = read_bytes(body, "correlation_data")) {
    if (data->size() > UINT16_MAX) {
      throw Refusal(Status::invalid, "it is longer than 65,535 bytes",
                    body.path_to("correlation_data"));
    }
    out.u8(PropertyId::correlation_data).counted(*data);
  }
  if (const auto given = body.find("user_properties")) write_user_properties(*given, out);
  return out.bytes();
}

std::string read_publication(const Field& body, const Limits& limits) {
  body.allow_only({"topic", "payload", "payload_base64", "qos", "retain", "properties"});
  const Field topic = body.at("topic");
  if (topic.text() == "$SYS" || topic.text().starts_with("$SYS/"))
    topic.refuse("$SYS is for the broker's own figures");
  return read_message(body, limits, mqtt::Qos::at_least_once);
}

Json::Object describe_properties(Bytes properties) {
  Json::Object object;
  Json::Array pairs;
  for (mqtt::Property property; mqtt::next_property(properties, property);) {
    switch (property.id) {
      case PropertyId::payload_format: object.push_back({"payload_format", property.number}); break;
      case PropertyId::message_expiry:
        object.push_back({"message_expiry", std::to_string(property.number) + 's'});
        break;
      case PropertyId::content_type: object.push_back({"content_type", property.text}); break;
      case PropertyId::response_topic: object.push_back({"response_topic", property.text}); break;
      case PropertyId::correlation_data:
        object.push_back(describe_bytes("correlation_data", property.text));
        break;
      case PropertyId::user_property:
        pairs.emplace_back(Json::Array{property.text, property.value});
        break;
      default: break;
    }
  }
  if (!pairs.empty()) object.push_back({"user_properties", std::move(pairs)});
  return object;
}

// `skipped` bytes at the start are not part of the filter.
matcher::Filter parse_filter(Bytes text, std::size_t skipped) {
  constexpr Bytes kSmart = "$smart/";
  if (text.size() > UINT16_MAX || !mqtt::is_valid_text(text))
    throw Refusal(Status::invalid, "it must be UTF-8 of at most 65,535 bytes, without NUL",
                  "filter");
  if (text.substr(skipped).starts_with(kSmart)) skipped += kSmart.size();
  matcher::Filter filter;
  if (const auto error = filter.parse(text.substr(skipped), matcher::Dialect::smart))
    throw Refusal(Status::invalid, error->message, "filter", skipped + error->column);
  return filter;
}

}  // namespace

std::string read_message(const Field& body, const Limits& limits, mqtt::Qos usual_qos) {
  const Field topic = body.at("topic");
  check_topic(topic.text(), limits.max_topic_levels, body.path_to("topic"));
  const std::string payload = read_bytes(body, "payload").value_or("");
  const std::optional<Field> given = body.find("properties");
  const std::string properties = given ? read_properties(*given, payload) : "";
  const std::optional<Field> retain = body.find("retain");
  const mqtt::Publish publish{.topic = topic.text(),
                              .payload = payload,
                              .qos = read_qos(body, usual_qos),
                              .retain = retain && retain->flag(),
                              .packet_id = 1,
                              .properties = properties};
  if (mqtt::encoded_size(publish, mqtt::Version::v5) > limits.max_packet_bytes) {
    throw Refusal(Status::too_large,
                  fmt::format("a packet may have {} bytes", limits.max_packet_bytes),
                  body.path_to("payload"));
  }
  if (const mqtt::Fault fault = mqtt::check_publish(publish, limits.max_topic_levels))
    body.refuse(fault.detail);
  return mqtt::encode_publish(publish, mqtt::Version::v5);
}

std::vector<std::string> read_messages(const Json& body, const Limits& limits) {
  if (body.as<Json::Array>() == nullptr) return {read_publication(Field(body), limits)};
  std::vector<std::string> packets;
  for (const Field& item : Field(body).items(kMostMessages))
    packets.push_back(read_publication(item, limits));
  return packets;
}

Json describe_message(Bytes packet) {
  mqtt::Publish publish;
  SWITCHYARD_ASSERT(mqtt::split_publish(mqtt::take_frame(packet), mqtt::Version::v5, publish));
  return Json::Object{{"topic", publish.topic},
                      describe_bytes("payload", publish.payload),
                      {"qos", static_cast<int>(publish.qos)},
                      {"retain", publish.retain},
                      {"properties", describe_properties(publish.properties)}};
}

Json::Object describe_stored(const stream::MessageCopy& message) {
  Json::Object object = Field(describe_message(message.packet)).members();
  object.insert(object.begin(),
                {{"partition", message.partition},
                 {"offset", message.offset},
                 {"time", time_text(message.time)},
                 message.key.empty() ? Json::Member{"key"} : describe_bytes("key", message.key)});
  return object;
}

Json describe_rate(double rate) { return std::round(rate * 1000) / 1000; }

Json::Object describe_excerpt(const Excerpt& excerpt) {
  Bytes start = excerpt.start;
  // Text that was cut inside a character is still text.
  for (std::size_t cut = 1; cut < 4 && excerpt.bytes > start.size() && !is_utf8(start); ++cut) {
    if (const Bytes shorter = start.substr(0, start.size() - cut); is_utf8(shorter))
      start = shorter;
  }
  return {describe_bytes("payload", start),
          {"payload_bytes", excerpt.bytes},
          {"time", excerpt.time ? Json(time_text(*excerpt.time)) : Json()}};
}

Status status_of_refused(const PublishResult& result) {
  switch (result.reason) {
    case mqtt::Reason::topic_name_invalid:
    case mqtt::Reason::payload_format_invalid: return Status::invalid;
    case mqtt::Reason::not_authorized: return Status::conflict;
    default: return Status::unavailable;
  }
}

mqtt::Qos read_qos(const Field& body, mqtt::Qos usual) {
  const std::optional<Field> qos = body.find("qos");
  return qos ? static_cast<mqtt::Qos>(qos->whole_number(2)) : usual;
}

void check_topic(Bytes topic, std::size_t max_levels, const std::string& field) {
  if (topic.size() > UINT16_MAX)
    throw Refusal(Status::invalid, "it is longer than 65,535 bytes", field);
  if (const mqtt::Fault fault = mqtt::check_topic(topic, max_levels))
    throw Refusal(Status::invalid, fault.detail, field);
}

matcher::Filter read_filter(Bytes text) {
  matcher::Filter filter = parse_filter(text, 0);
  if (filter.is_exception())
    throw Refusal(Status::invalid, "only a subscription can be an exception", "filter", 1);
  return filter;
}

void check_subscription_filter(Bytes text) {
  constexpr Bytes kShare = "$share/";
  // The shards check the group. This is for the column, which they do not give.
  parse_filter(text, text.starts_with(kShare) ? text.find('/', kShare.size()) + 1 : 0);
}

}  // namespace switchyard
