// The shapes of the bodies of lint and discovery.
#include "control/openapi/components.h"

const char* const switchyard::openapi::kDiscovery = R"({
"schemas": {
  "LintRequest": {"fields": {"topics": "Texts: Topics or templates",
    "profile": {"enum": ["hierarchy", "dotted"], "default": "hierarchy"},
    "disable": "Texts: Rules to switch off", "subscriptions": "Texts: For dotted only",
    "environments": "Texts: For dotted only"}},
  "Finding": {"fields": {"topic!": "string", "rule!": "string",
    "level!": {"enum": ["hint", "warning", "error"]}, "message!": "string", "fix!": "string",
    "corrected!": "TextOrNull: The topic as this one rule would have it"}},
  "Findings": {"fields": {"findings!": "Finding[]"}},
  "DiscoveredVariable": {"fields": {"name!": "string",
    "values!": "integer: An estimate of how many it has", "examples!": "Texts"}},
  "Discovered": {"fields": {"template!": "string",
    "filter!": "string: The template with + for each variable",
    "rate!": "number: Messages a second, estimated from samples",
    "topics!": "integer: How many different ones were sampled", "last_seen!": "string",
    "examples!": "Texts", "variables!": "DiscoveredVariable[]", "findings!": "Finding[]",
    "is_reference!": "boolean: Views published most of it",
    "event!": "TextOrNull: The event of the catalog that describes it",
    "obstacle!": "TextOrNull: Why it cannot be adopted as it is", "suggested_name!": "TextOrNull"}},
  "Adoption": {"fields": {"template!": "string: Its variables may be renamed",
    "name": "string: Made from the root when it is left out", "description": "string",
    "owner": "string", "enforce": {"$ref": "Enforce", "default": "off"}}}
}})";
