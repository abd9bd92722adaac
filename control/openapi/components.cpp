#include "control/openapi/components.h"

#include "control/common/text.h"
#include "dataplane/base/taking.h"

namespace switchyard::openapi {
namespace {

Json reference(Bytes name) { return std::string("#/components/schemas/").append(name); }

Json expand_text(Bytes text) {
  const Bytes type = take_until(text, ": ");
  Json schema;
  if (type.ends_with("[]")) {
    schema =
        Json::Object{{"type", "array"}, {"items", expand_text(type.substr(0, type.size() - 2))}};
  } else if (type[0] < 'a') {
    schema["$ref"] = reference(type);
  } else {
    const std::vector<Bytes> types = split<Bytes>(type, '|');
    schema["type"] = types.size() == 1 ? Json(type) : Json(Json::Array(types.begin(), types.end()));
  }
  if (!text.empty()) schema["description"] = text;
  return schema;
}

Json expand_schema(const Json& given) {
  if (const auto* const text = given.as<std::string>()) return expand_text(*text);
  if (given.as<Json::Object>() == nullptr) return given;
  Json schema;
  if (member_of(given, "fields") != nullptr)
    schema = Json::Object{{"type", "object"}, {"additionalProperties", false}};
  for (const auto& [keyword, value] : *given.as<Json::Object>()) {
    if (keyword == "fields" || keyword == "properties") {
      Json properties;
      for (const auto& [name, field] : *value.as<Json::Object>()) {
        if (name.ends_with('!')) schema["required"].push_back(trimmed(name, "!"));
        properties[trimmed(name, "!")] = expand_schema(field);
      }
      schema["properties"] = std::move(properties);
    } else if (keyword == "oneOf") {
      for (const Json& choice : *value.as<Json::Array>())
        schema[keyword].push_back(expand_schema(choice));
    } else if (keyword == "$ref") {
      schema[keyword] = reference(*value.as<std::string>());
    } else {
      const bool is_schema = keyword == "items" || keyword == "additionalProperties";
      schema[keyword] = is_schema ? expand_schema(value) : value;
    }
  }
  return schema;
}

// The last member of its schema is the parameter's own description.
Json expand_parameter(Bytes key, Json schema) {
  const Bytes name = trimmed(key, "{}!");
  Json parameter = Json::Object{{"name", name}, {"in", key[0] == '{' ? "path" : "query"}};
  if (name != key) parameter["required"] = true;
  const Json description = schema["description"];
  schema.as<Json::Object>()->pop_back();
  parameter["schema"] = std::move(schema);
  parameter["description"] = description;
  return parameter;
}

}  // namespace

Json components() {
  Json all = Json::parse(R"({"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}})");
  for (const Bytes text :
       {kCore, kTraffic, kStreams, kViews, kEvents, kDiscovery, kLinks, kNodes}) {
    const Json part = Json::parse(text);
    for (const auto& [section, entries] : *part.as<Json::Object>()) {
      for (const auto& [key, given] : *entries.as<Json::Object>()) {
        const Json schema = expand_schema(given);
        all[section][trimmed(key, "{}!")] =
            section == "schemas" ? schema : expand_parameter(key, schema);
      }
    }
  }
  return all;
}

}  // namespace switchyard::openapi
