// The shapes of the bodies of lint and discovery.
#include "control/openapi/components.h"

namespace switchyard {

std::string_view openapi_discovery_components() {
  return R"({
"schemas": {
  "LintRequest": {"type": "object", "additionalProperties": false,
    "properties": {
      "topics": {"$ref": "#/components/schemas/Texts", "description": "Topics or templates"},
      "profile": {"enum": ["hierarchy", "dotted"], "default": "hierarchy"},
      "disable": {"$ref": "#/components/schemas/Texts", "description": "Rules to switch off"},
      "subscriptions": {"$ref": "#/components/schemas/Texts", "description": "For dotted only"},
      "environments": {"$ref": "#/components/schemas/Texts", "description": "For dotted only"}}},
  "Finding": {"type": "object", "additionalProperties": false,
    "required": ["topic", "rule", "level", "message", "fix", "corrected"],
    "properties": {"topic": {"type": "string"}, "rule": {"type": "string"},
      "level": {"enum": ["hint", "warning", "error"]}, "message": {"type": "string"},
      "fix": {"type": "string"},
      "corrected": {"$ref": "#/components/schemas/TextOrNull",
        "description": "The topic as this one rule would have it"}}},
  "Findings": {"type": "object", "additionalProperties": false, "required": ["findings"],
    "properties": {
      "findings": {"type": "array", "items": {"$ref": "#/components/schemas/Finding"}}}},
  "DiscoveredVariable": {"type": "object", "additionalProperties": false,
    "required": ["name", "values", "examples"],
    "properties": {"name": {"type": "string"},
      "values": {"type": "integer", "description": "An estimate of how many it has"},
      "examples": {"$ref": "#/components/schemas/Texts"}}},
  "Discovered": {"type": "object", "additionalProperties": false,
    "required": ["template", "filter", "rate", "topics", "last_seen", "examples", "variables",
      "findings", "is_reference", "event", "obstacle", "suggested_name"],
    "properties": {"template": {"type": "string"},
      "filter": {"type": "string", "description": "The template with + for each variable"},
      "rate": {"type": "number", "description": "Messages a second, estimated from samples"},
      "topics": {"type": "integer", "description": "How many different ones were sampled"},
      "last_seen": {"type": "string"}, "examples": {"$ref": "#/components/schemas/Texts"},
      "variables": {"type": "array", "items": {"$ref": "#/components/schemas/DiscoveredVariable"}},
      "findings": {"type": "array", "items": {"$ref": "#/components/schemas/Finding"}},
      "is_reference": {"type": "boolean", "description": "Views published most of it"},
      "event": {"$ref": "#/components/schemas/TextOrNull",
        "description": "The event of the catalog that describes it"},
      "obstacle": {"$ref": "#/components/schemas/TextOrNull",
        "description": "Why it cannot be adopted as it is"},
      "suggested_name": {"$ref": "#/components/schemas/TextOrNull"}}},
  "Adoption": {"type": "object", "additionalProperties": false, "required": ["template"],
    "properties": {"template": {"type": "string", "description": "Its variables may be renamed"},
      "name": {"type": "string", "description": "Made from the root when it is left out"},
      "description": {"type": "string"}, "owner": {"type": "string"},
      "enforce": {"$ref": "#/components/schemas/Enforce", "default": "off"}}}
}})";
}

}  // namespace switchyard
