#include "control/catalog/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "control/catalog/search.h"
#include "control/common/encodings.h"
#include "control/rules/documents.h"

namespace switchyard {
namespace {

constexpr std::size_t kLongestOwner = 256;

std::string text_within(const Field& body, Bytes name, std::size_t longest) {
  const std::optional<Field> given = body.find(name);
  if (!given) return {};
  if (given->short_text().size() > longest)
    given->refuse(fmt::format("it is longer than {} bytes", longest));
  return given->text();
}

// A level is text, but people write the sentinel 0 and the berths [1, 2] without quotes.
std::string read_level_value(const Field& value) {
  return value.value().as<std::int64_t>() != nullptr ? value.value().dump() : value.short_text();
}

catalog::ValueSpace read_value_space(const Field& body) {
  body.allow_only({"enum", "pattern", "type", "null"});
  catalog::ValueSpace space;
  if (const auto values = body.find("enum")) {
    for (const Field& value : values->items(catalog::Template::kMostValues))
      space.values.push_back(read_level_value(value));
    if (space.values.empty()) values->refuse("it is empty, so no topic could match");
    std::vector<Bytes> sorted(space.values.begin(), space.values.end());
    std::sort(sorted.begin(), sorted.end());
    if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end()); twice != sorted.end())
      values->refuse(in_quotes(*twice) + " is given twice");
  }
  if (const auto pattern = body.find("pattern")) space.pattern = pattern->short_text();
  if (const auto type = body.find("type"))
    space.type = static_cast<catalog::ValueSpace::Type>(type->choice(kLevelTypeNames));
  if (const auto sentinel = body.find("null")) space.null = read_level_value(*sentinel);
  return space;
}

catalog::Template compile_topic(const Field& body, const catalog::ValueSpaces& levels,
                                std::size_t readers) {
  auto compiled = catalog::Template::compile(body.at("template").short_text(), levels, readers);
  if (compiled) return std::move(*compiled);
  const std::string& message = compiled.error().message;
  const std::size_t colon = message.find(": ");
  throw Refusal(Status::invalid, message.substr(colon + 2), body.path_to(message.substr(0, colon)));
}

std::shared_ptr<const catalog::Schema> compile_schema(const Field& given, const std::string& text,
                                                      std::size_t readers) {
  if (given.value().as<Json::Object>() == nullptr && given.value().as<bool>() == nullptr)
    given.refuse("it must be a JSON Schema: an object, true or false");
  if (depth_of(given.value()) > kDeepestSchema)
    given.refuse(fmt::format("it is nested over {} deep", kDeepestSchema));
  using Origin = catalog::Schema::Origin;
  auto compiled =
      catalog::Schema::compile(text, readers, given.is_stored() ? Origin::stored : Origin::written);
  if (compiled) return std::move(*compiled);
  const std::string& message = compiled.error().message;
  const std::size_t colon = message.find(": ");
  Refusal refusal(Status::invalid, colon == 0 ? message.substr(2) : "at " + message, given.path());
  refusal.pointer = message.substr(0, colon);
  throw refusal;
}

}  // namespace

std::string name_from(Bytes text) {
  constexpr std::size_t kLongestStem = 120;
  std::string name;
  for (const char byte : text) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_';
    if (is_plain || (byte == '.' && !name.empty())) {
      name += byte;
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
    if (name.size() == kLongestStem) break;
  }
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "event" : name;
}

Json::Object describe(const catalog::ValueSpace& space) {
  Json::Object object;
  if (!space.values.empty())
    object.push_back({"enum", Json::Array(space.values.begin(), space.values.end())});
  if (space.pattern) object.push_back({"pattern", *space.pattern});
  if (space.type)
    object.push_back({"type", kLevelTypeNames.at(static_cast<std::size_t>(*space.type))});
  if (space.null) object.push_back({"null", *space.null});
  return object;
}

Json::Object EventDefinition::fields() const {
  Json::Object spaces;
  for (const std::string& variable : topic().variables()) {
    if (const auto found = levels.find(variable); found != levels.end())
      spaces.push_back({variable, describe(found->second)});
  }
  Json::Object object = {
      {"template", topic().text()}, {"description", description}, {"owner", owner}};
  object.push_back({"levels", std::move(spaces)});
  object.push_back({"schema", schema.empty() ? Json() : Json::parse(schema)});
  object.push_back({"enforce", enforce()});
  return object;
}

bool EventDefinition::says_the_same_as(const EventDefinition& other) const {
  return bytes == other.bytes && Json(fields()).dump_sorted() == Json(other.fields()).dump_sorted();
}

EventDefinition read_event(const std::string& name, const Field& body, std::size_t readers) {
  body.allow_only({"name", "template", "description", "owner", "levels", "schema", "enforce",
                   "root", "version", "traffic", "subscribers", "versions"});
  check_name(name, body.path_to("name"));
  check_echoed(body, "name", name);
  EventDefinition event{.name = name,
                        .description = text_within(body, "description", UINT16_MAX),
                        .owner = text_within(body, "owner", kLongestOwner),
                        .place = body.path()};
  if (const auto levels = body.find("levels")) {
    for (const Json::Member& level : levels->members()) {
      const Field space = levels->member(level);
      if (body.at("template").text().find('{' + level.name + '}') == std::string::npos)
        space.refuse("the template has no such variable");
      // One that says nothing is as if it were left out.
      if (catalog::ValueSpace read = read_value_space(space); read != catalog::ValueSpace{})
        event.levels.emplace(level.name, std::move(read));
    }
  }
  catalog::Event compiled{.name = name, .topic = compile_topic(body, event.levels, readers)};
  if (const auto enforce = body.find("enforce"))
    compiled.enforce = static_cast<catalog::Enforce>(enforce->choice(kEnforceNames));
  const std::optional<Field> schema = body.find("schema");
  if (schema) {
    event.schema = schema->value().dump();
    compiled.schema = compile_schema(*schema, event.schema, readers);
  }
  event.compiled = std::make_shared<const catalog::Event>(std::move(compiled));
  event.bytes = Json(event.fields()).dump().size();
  if (event.bytes > kLargestEvent)
    body.refuse(fmt::format("an event may have {} MiB of JSON", kLargestEvent / kMiB));
  event.words = words_of(event, schema ? schema->value() : Json());
  return event;
}

std::optional<std::vector<EventDefinition>> read_events(const Json& rules, std::size_t readers) {
  const std::optional<Field> section = Field(rules).find("events");
  if (!section) return std::nullopt;
  check_count(section->members().size(), kMostEvents, "events");
  std::vector<EventDefinition> all;
  std::size_t bytes = 0;
  for (const Json::Member& member : section->members()) {
    bytes += all.emplace_back(read_event(member.name, section->member(member), readers)).bytes;
    check_catalog_size(bytes);
  }
  return all;
}

void check_catalog_size(std::size_t bytes) {
  if (bytes > kLargestCatalog) {
    throw Refusal(Status::conflict, fmt::format("all events together may have {} MiB of JSON",
                                                kLargestCatalog / kMiB));
  }
}

}  // namespace switchyard
