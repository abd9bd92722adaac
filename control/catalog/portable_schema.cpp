#include "control/catalog/portable_schema.h"

#include <algorithm>
#include <set>

#include "control/catalog/references.h"
#include "control/catalog/subschemas.h"
#include "control/common/text.h"
#include "dataplane/catalog/schema/vocabulary.h"

namespace switchyard {
namespace {

bool has_no_repeats(const Json::Array& items) {
  std::set<std::string> seen;
  return std::all_of(items.begin(), items.end(),
                     [&](const Json& item) { return seen.insert(item.dump_sorted()).second; });
}

bool is_portable(const Json& subschema, Bytes keyword, const Json& value) {
  const auto* const items = value.as<Json::Array>();
  if (is_one_of(keyword, {"$id", "$anchor", "$dynamicAnchor"})) return false;
  if (keyword == "$schema") return value.dump().find("draft-07") != std::string::npos;
  // Beside prefixItems it is for the rest, and draft-07 would apply it to all.
  if (keyword == "items")
    return member_of(subschema, "prefixItems") == nullptr && (items == nullptr || !items->empty());
  // Such a tool takes a field or a definition of this name for a reference.
  if (holds_named_schemas(keyword) && member_of(value, "$ref") != nullptr) return false;
  if (holds_data(keyword) && value.dump().find("\"$ref\":") != std::string::npos) return false;
  if (is_one_of(keyword, {"title", "description", "$comment", "format", "discriminator",
                          "contentEncoding", "contentMediaType"}))
    return value.as<std::string>() != nullptr;
  if (is_one_of(keyword, {"readOnly", "writeOnly", "deprecated"}))
    return value.as<bool>() != nullptr;
  if (keyword == "examples") return items != nullptr;
  if (keyword == "externalDocs") return text_in(value, "url") != nullptr;
  if (items != nullptr && is_one_of(keyword, {"enum", "required", "type"}))
    return has_no_repeats(*items) && (keyword == "required" || !items->empty());
  return true;
}

// Whether it is true or false, itself or at the end of its references.
const bool* as_constant(const Json& schema, DocumentReferences& references) {
  std::set<const Json*> passed;
  for (const Json* at = &schema; passed.insert(at).second;) {
    const std::string* const reference = text_in(*at, "$ref");
    const auto target =
        reference != nullptr ? references.find(Field(schema), *reference) : std::nullopt;
    if (!target) return at->as<bool>();
    at = &target->value();
  }
  return nullptr;
}

bool asserts_beside_reference(const Json& subschema) {
  return text_in(subschema, "$ref") != nullptr &&
         std::ranges::any_of(*subschema.as<Json::Object>(), [](const Json::Member& keyword) {
           return catalog::schemas::is_assertion(keyword.name);
         });
}

// AsyncAPI ignores the keywords beside a $ref. It moves to the end of an allOf, so that nothing
// else changes its place.
Json with_reference_apart(Json subschema) {
  if (!asserts_beside_reference(subschema)) return subschema;
  Json::Object keywords;
  Json::Array parts;
  for (const Json::Member& keyword : *subschema.as<Json::Object>()) {
    if (keyword.name == "allOf" && keyword.value.as<Json::Array>() != nullptr) {
      parts = *keyword.value.as<Json::Array>();
    } else if (keyword.name != "$ref") {
      keywords.push_back(keyword);
    }
  }
  parts.emplace_back(Json::Object{{"$ref", *text_in(subschema, "$ref")}});
  keywords.push_back({"allOf", std::move(parts)});
  return keywords;
}

}  // namespace

Json portable_schema(const Json& schema) {
  const std::string* const dialect = text_in(schema, "$schema");
  const bool has_siblings =
      dialect == nullptr || !catalog::schemas::ignores_siblings_of_references(*dialect);
  const Json kept = rewrite_schema(
      Field(schema),
      [](const Field& subschema, const Json::Member& keyword, Json copy) {
        return is_portable(subschema.value(), keyword.name, keyword.value)
                   ? std::optional(std::move(copy))
                   : std::nullopt;
      },
      has_siblings ? with_reference_apart : nullptr);
  DocumentReferences references(kept);
  // A payload must be an object.
  if (const bool* const allows = as_constant(kept, references))
    return *allows ? Json::Object() : Json::Object{{"not", Json::Object()}};
  // A reference to an anchor, to an $id, or to what was left out leads nowhere now.
  return rewrite_schema(Field(kept), [&](const Field&, const Json::Member& keyword, Json copy) {
    const auto* const text = keyword.value.as<std::string>();
    return keyword.name != "$ref" || (text != nullptr && references.find(Field(kept), *text))
               ? std::optional(std::move(copy))
               : std::nullopt;
  });
}

}  // namespace switchyard
