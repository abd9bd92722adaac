// The shapes of the bodies that show live traffic.
#include "control/openapi/components.h"

const char* const switchyard::openapi::kTraffic = R"({
"parameters": {
  "under": "string: The topic whose children are listed. Without it, the first levels are.",
  "prefix": "string: Only the children whose level begins with this",
  "{watch}": "string: The watch's id"
},
"schemas": {
  "Numbers": {"type": "object", "additionalProperties": "integer"},
  "Buckets":
    "integer[]: How many fell under each bound and over the one before; then over the last",
  "Latency": {"fields": {"bounds_seconds!": "number[]", "turn!": "Buckets", "commit!": "Buckets"}},
  "Excerpt": {"type": "object", "required": ["payload_bytes", "time"],
    "properties": {"payload": "string: Perhaps only its start", "payload_base64": "string",
      "payload_bytes": "integer", "time": "TextOrNull"}},
  "Branch": {"required": ["level", "topic", "has_children", "rate", "retained", "last"],
    "fields": {"level": "string", "topic": "string", "has_children": "boolean",
      "retained": "boolean", "rate": "number: Messages a second, with all that lies below it",
      "last": {"oneOf": ["null", "Excerpt"]}}},
  "NewWatch": {"fields": {"filter!": "string: A smart filter"}},
  "Watch": {"fields": {"id!": "string"}},
  "Watched": {"required": ["messages", "missed"],
    "fields": {"missed": "integer: How many found no room",
      "messages": {"type": "array",
        "items": {"$ref": "Excerpt", "required": ["topic", "qos", "retain"],
          "properties": {"topic": "string", "qos": {"enum": [0, 1, 2]}, "retain": "boolean"}}}}}
}})";
