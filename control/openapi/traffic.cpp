// The shapes of the bodies that show live traffic.
#include "control/openapi/components.h"

namespace switchyard {

std::string_view openapi_traffic_components() {
  return R"({
"parameters": {
  "under": {"name": "under", "in": "query", "schema": {"type": "string"},
    "description": "The topic whose children are listed. Without it, the first levels are."},
  "prefix": {"name": "prefix", "in": "query", "schema": {"type": "string"},
    "description": "Only the children whose level begins with this"},
  "watch": {"name": "watch", "in": "path", "required": true, "schema": {"type": "string"},
    "description": "The watch's id"}
},
"schemas": {
  "Numbers": {"type": "object", "additionalProperties": {"type": "integer"}},
  "Buckets": {"type": "array", "items": {"type": "integer"},
    "description": "How many fell under each bound and over the one before; then over the last"},
  "Latency": {"type": "object", "additionalProperties": false,
    "required": ["bounds_seconds", "turn", "commit"],
    "properties": {"bounds_seconds": {"type": "array", "items": {"type": "number"}},
      "turn": {"$ref": "#/components/schemas/Buckets"},
      "commit": {"$ref": "#/components/schemas/Buckets"}}},
  "Excerpt": {"type": "object", "required": ["payload_bytes", "time"],
    "properties": {"payload": {"type": "string", "description": "Perhaps only its start"},
      "payload_base64": {"type": "string"}, "payload_bytes": {"type": "integer"},
      "time": {"$ref": "#/components/schemas/TextOrNull"}}},
  "Branch": {"type": "object", "additionalProperties": false,
    "required": ["level", "topic", "has_children", "rate", "retained", "last"],
    "properties": {"level": {"type": "string"}, "topic": {"type": "string"},
      "has_children": {"type": "boolean"}, "retained": {"type": "boolean"},
      "rate": {"type": "number", "description": "Messages a second, with all that lies below it"},
      "last": {"oneOf": [{"type": "null"}, {"$ref": "#/components/schemas/Excerpt"}]}}},
  "NewWatch": {"type": "object", "additionalProperties": false, "required": ["filter"],
    "properties": {"filter": {"type": "string", "description": "A smart filter"}}},
  "Watch": {"type": "object", "additionalProperties": false, "required": ["id"],
    "properties": {"id": {"type": "string"}}},
  "Watched": {"type": "object", "additionalProperties": false, "required": ["messages", "missed"],
    "properties": {"missed": {"type": "integer", "description": "How many found no room"},
      "messages": {"type": "array", "items": {"$ref": "#/components/schemas/Excerpt",
        "required": ["topic", "qos", "retain"],
        "properties": {"topic": {"type": "string"}, "qos": {"enum": [0, 1, 2]},
          "retain": {"type": "boolean"}}}}}}
}})";
}

}  // namespace switchyard
