#include "control/catalog/asyncapi_channel.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/catalog/documents.h"
#include "control/catalog/portable_schema.h"
#include "control/common/encodings.h"
#include "dataplane/catalog/schema/vocabulary.h"

namespace switchyard {
namespace {

constexpr std::size_t kMostMessages = 256;  // Of one channel.
constexpr std::size_t kMostTraits = 64;

// A schema's pattern may match anywhere, and a level's must match the whole.
std::string as_whole_pattern(const std::string& pattern) {
  const bool is_anchored = pattern.starts_with('^') && pattern.ends_with('$') &&
                           !pattern.ends_with("\\$") && pattern.find('|') == std::string::npos;
  return is_anchored ? pattern.substr(1, pattern.size() - 2) : ".*(?:" + pattern + ").*";
}

// Without repeats, or the value `but`.
Json::Array as_level_values(const std::vector<Field>& values, const std::string* but) {
  std::set<std::string> seen;
  if (but != nullptr) seen.insert(*but);
  Json::Array texts;
  for (const Field& value : values) {
    const auto* const given = value.value().as<std::string>();
    std::string text = given != nullptr ? *given : value.value().dump();
    if (seen.insert(text).second) texts.emplace_back(std::move(text));
  }
  return texts;
}

class ChannelReader {
 public:
  ChannelReader(AsyncApiDocument& document, const Field& channel)
      : document_(document), channel_(resolve(channel)) {}

  ChannelDraft read(const std::string& address, SchemaBundler& bundler) {
    const std::optional<Field> own = channel_.find(kOwnExtension);
    if (own) own->allow_only({"owner", "enforce", "template", "schema"});
    draft_.is_exported = own.has_value();
    find_messages();
    const std::optional<Field> exact = own ? own->find("template") : std::nullopt;
    const std::string& text = exact ? exact->text() : address;
    draft_.fields.push_back({"template", text});
    draft_.fields.push_back({"description", description()});
    draft_.fields.push_back({"levels", levels(text)});
    draft_.fields.push_back({"schema", exact_schema(own, schema(bundler))});
    for (const char* const name : {"owner", "enforce"}) {
      if (const auto given = own ? own->find(name) : std::nullopt)
        draft_.fields.push_back({name, given->value()});
    }
    return std::move(draft_);
  }

 private:
  Field resolve(const Field& value) { return document_.references().resolve(value); }
  void warn(const Field& place, const std::string& text) {
    draft_.warnings.push_back(place.path() + ": " + text);
  }

  // A later trait overrides an earlier. In version 2 a trait also overrides the object itself.
  std::optional<Field> with_traits(const Field& object, Bytes name) {
    std::optional<Field> found = object.find(name);
    const std::optional<Field> traits = object.find("traits");
    if (!traits || (found && !document_.is_version_2())) return found;
    for (const Field& trait : traits->items(kMostTraits)) {
      if (auto given = resolve(trait).find(name)) found = std::move(given);
    }
    return found;
  }

  void add_message(const Field& given) {
    Field message = resolve(given);
    const auto is_it = [&](const Field& other) { return &other.value() == &message.value(); };
    if (std::none_of(messages_.begin(), messages_.end(), is_it))
      messages_.push_back(std::move(message));
    if (messages_.size() > kMostMessages)
      channel_.refuse(fmt::format("it has over {} messages", kMostMessages));
  }

  void find_messages() {
    if (const auto named = channel_.find("messages"); named && !document_.is_version_2()) {
      for (const Json::Member& member : named->members()) add_message(named->member(member));
    }
    for (const char* const verb : {"publish", "subscribe"}) {
      const std::optional<Field> operation = channel_.find(verb);
      if (!operation) continue;
      const std::optional<Field> message =
          operations_.emplace_back(resolve(*operation)).find("message");
      if (!message) continue;
      const std::optional<Field> choices = resolve(*message).find("oneOf");
      for (const Field& each : choices ? choices->items(kMostMessages) : std::vector{*message})
        add_message(each);
    }
  }

  std::string description() {
    std::vector<Field> sources = operations_;
    sources.insert(sources.begin(), channel_);
    if (messages_.size() == 1) sources.push_back(messages_[0]);
    for (const Field& source : sources) {
      for (const char* const name : {"description", "summary", "title"}) {
        if (const auto text = with_traits(source, name)) return text->text();
      }
    }
    return {};
  }

  Json::Object levels(const std::string& text) {
    Json::Object spaces;
    const std::optional<Field> given = channel_.find("parameters");
    if (!given) return spaces;
    const Field parameters = resolve(*given);
    for (const Json::Member& member : parameters.members()) {
      if (member.value.is_null() || text.find('{' + member.name + '}') == std::string::npos)
        continue;
      const Field parameter = resolve(parameters.member(member));
      const std::optional<Field> schema = parameter.find("schema");
      spaces.push_back(
          {member.name, schema ? space_of_schema(*schema) : space_of_parameter(parameter)});
    }
    return spaces;
  }

  // Version 3.
  static Json::Object space_of_parameter(const Field& parameter) {
    const Json none = Json::Object();
    const Field own = parameter.find(kOwnExtension).value_or(Field(none));
    Json::Object space = own.members();
    if (const auto values = parameter.find("enum"); values && !own.find("enum")) {
      space.push_back({"enum", as_level_values(values->items(catalog::Template::kMostValues),
                                               text_in(own.value(), "null"))});
    }
    return space;
  }

  // Version 2. A value space is one rule, so this takes the narrowest, and warns of each other.
  Json::Object space_of_schema(const Field& given) {
    const Field schema = resolve(given);
    if (&schema.value() != &given.value()) warn_of_assertions(given, {});
    if (schema.value().as<bool>() != nullptr) return {};
    if (const auto only = schema.find("const")) {
      warn_of_assertions(schema, {"const", "enum", "type"});
      return {{"enum", as_level_values({*only}, nullptr)}};
    }
    if (const auto values = schema.find("enum")) {
      warn_of_assertions(schema, {"enum", "type"});
      return {{"enum", as_level_values(values->items(catalog::Template::kMostValues), nullptr)}};
    }
    const std::string* const named = text_in(schema.value(), "type");
    const Bytes type = named != nullptr ? Bytes(*named) : Bytes();
    if (const auto pattern = schema.find("pattern")) {
      warn_of_assertions(schema, {"pattern", type == "string" ? "type" : ""});
      return {{"pattern", as_whole_pattern(pattern->text())}};
    }
    warn_of_assertions(schema, {named != nullptr ? "type" : ""});
    if (type == "boolean") return {{"enum", Json::Array{"true", "false"}}};
    return type == "integer" || type == "number" ? Json::Object{{"type", *named}} : Json::Object();
  }

  void warn_of_assertions(const Field& schema, std::initializer_list<Bytes> enforced) {
    for (const Json::Member& keyword : schema.members()) {
      if (catalog::schemas::is_assertion(keyword.name) &&
          std::ranges::count(enforced, keyword.name) == 0)
        warn(schema.member(keyword), "a level is not held to this");
    }
  }

  // Nothing when the message may be anything.
  std::optional<Field> payload_of(const Field& message) {
    std::optional<Field> payload = message.find("payload");
    if (!payload) return payload;
    if (const auto format = with_traits(message, "schemaFormat")) check_schema_format(*format);
    if (const auto* const format = member_of(payload->value(), "schemaFormat"))
      check_schema_format(Field(*format, payload->path_to("schemaFormat")));
    std::optional<Field> type = with_traits(message, "contentType");
    if (!type) type = document_.root().find("defaultContentType");
    if (!type || type->text().find("json") != std::string::npos) return payload;
    warn(message, in_quotes(type->text()) + " is not JSON, so the event has no schema");
    return std::nullopt;
  }

  Json schema(SchemaBundler& bundler) {
    std::vector<Field> payloads;
    for (const Field& message : messages_) {
      if (std::optional<Field> payload = payload_of(message)) payloads.push_back(*payload);
    }
    if (payloads.empty()) return {};
    if (payloads.size() == messages_.size()) return bundler.bundle(payloads);
    warn(channel_, "one of its messages may be anything, so the event has no schema");
    return {};
  }

  // An export gives the schema as text too if AsyncAPI cannot hold all of it. But an edit to the
  // payload must not be passed over.
  Json exact_schema(const std::optional<Field>& own, Json payload) {
    const std::optional<Field> text = own ? own->find("schema") : std::nullopt;
    if (!text) return payload;
    Json exact;
    try {
      exact = Json::parse(text->text());
    } catch (const Refusal& refusal) {
      text->refuse(refusal.what());
    }
    if (portable_schema(exact).dump_sorted() == payload.dump_sorted()) return exact;
    warn(*text, "the payload has been edited since the export, so this is passed over");
    return payload;
  }

  AsyncApiDocument& document_;
  Field channel_;
  std::vector<Field> operations_;
  std::vector<Field> messages_;
  ChannelDraft draft_;
};

}  // namespace

ChannelDraft read_channel(const AsyncApiDocument::Channel& channel, AsyncApiDocument& document,
                          SchemaBundler& bundler) {
  return ChannelReader(document, channel.body).read(channel.address.value(), bundler);
}

}  // namespace switchyard
