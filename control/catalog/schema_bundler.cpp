#include "control/catalog/schema_bundler.h"

#include <fmt/core.h>

#include "control/catalog/documents.h"
#include "control/catalog/subschemas.h"
#include "control/common/encodings.h"

namespace switchyard {
namespace {

constexpr Bytes kDefinitions = "#/definitions/";

}  // namespace

Json SchemaBundler::bundle(const std::vector<Field>& payloads) {
  parts_.clear();
  places_.clear();
  names_.clear();
  Json top;
  Json::Object definitions;
  if (payloads.size() == 1) {
    const Part whole{behind_references(payloads[0]), "#"};
    if (member_of(whole.source.value(), "definitions") != nullptr) {
      for (const Json::Member& member : whole.source.at("definitions").members())
        names_.insert(member.name);
    }
    places_.emplace(&whole.source.value(), whole.place);
    top = copy(whole);
  } else {
    Json::Array choices;
    for (const Field& payload : payloads) {
      const std::string* const hint = text_in(payload.value(), "$ref");
      choices.emplace_back(Json::Object{
          {"$ref", place_for(behind_references(payload), hint != nullptr ? *hint : "message")}});
    }
    top = Json::Object{{"anyOf", std::move(choices)}};
  }
  if (parts_.empty()) return top;

  Json::Object members;
  for (const Json::Member& member : Field(top).members()) {
    if (member.name == "definitions") {
      definitions = Field(member.value).members();
    } else {
      members.push_back(member);
    }
  }
  // Copying a part may add more.
  for (std::size_t done = 0; done < parts_.size();) {
    const Part part = parts_[done++];
    definitions.push_back({part.place.substr(kDefinitions.size()), copy(part)});
  }
  members.push_back({"definitions", std::move(definitions)});
  return members;
}

// Keywords beside a $ref make it a schema of its own.
Field SchemaBundler::behind_references(Field payload) {
  for (std::set<const Json*> seen;;) {
    const bool is_link =
        member_of(payload.value(), "$ref") != nullptr && payload.members().size() == 1;
    if (!is_link && member_of(payload.value(), "schemaFormat") == nullptr) return payload;
    const Field inner = payload.at(is_link ? "$ref" : "schema");
    if (!seen.insert(&payload.value()).second) inner.refuse("it leads in a circle");
    if (!is_link) check_schema_format(payload.at("schemaFormat"));
    payload = is_link ? references_.follow(inner) : inner;
  }
}

Json SchemaBundler::copy(const Part& part) {
  bytes_ += part.source.value().dump().size();
  if (bytes_ > kMostBytes) {
    throw Refusal(
        Status::too_large,
        fmt::format("with their references, the schemas have over {} MiB", kMostBytes / kMiB));
  }
  const auto rewrite = [&](const Field& subschema, const Json::Member& keyword,
                           Json value) -> std::optional<Json> {
    if (keyword.name == "$ref") return redirect(subschema.member(keyword), part);
    // Below the top, it would change what the references under it mean.
    const bool is_top = part.place == "#" && &subschema.value() == &part.source.value();
    return keyword.name == "$id" && !is_top ? std::nullopt : std::optional(std::move(value));
  };
  return rewrite_schema(part.source, rewrite);
}

std::string SchemaBundler::redirect(const Field& reference, const Part& part) {
  const Bytes text = reference.text();
  // A schema that was pasted in from a file of its own refers from its own top.
  if (text == "#" ||
      (!references_.find(references_.top(), text) && references_.find(part.source, text)))
    return part.place + std::string(text.substr(1));
  const Field target = references_.follow(reference);
  // What lies inside a schema that is copied anyway needs no copy of its own.
  for (std::size_t end = text.size(); end != Bytes::npos; end = text.rfind('/', end - 1)) {
    const std::optional<Field> outer = references_.find(references_.top(), text.substr(0, end));
    if (const auto found = outer ? places_.find(&outer->value()) : places_.end();
        found != places_.end())
      return found->second + std::string(text.substr(end));
  }
  return place_for(behind_references(target), text);
}

std::string SchemaBundler::place_for(const Field& target, Bytes hint) {
  const auto [entry, is_new] = places_.try_emplace(&target.value());
  if (!is_new) return entry->second;
  std::string name = name_from(hint.substr(hint.rfind('/') + 1));
  while (!names_.insert(name).second) name += fmt::format("-{}", parts_.size() + 1);
  entry->second = std::string(kDefinitions) + name;
  parts_.push_back({target, entry->second});
  return entry->second;
}

void check_schema_format(const Field& format) {
  for (const Bytes known : {"application/vnd.aai.asyncapi", "application/schema+"}) {
    if (format.text().starts_with(known)) return;
  }
  format.refuse(in_quotes(format.text()) + " cannot be enforced; only JSON Schema can");
}

}  // namespace switchyard
