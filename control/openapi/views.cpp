// The shapes of the bodies of topic views.
#include "control/openapi/components.h"

namespace switchyard {

std::string_view openapi_view_components() {
  return R"({
"schemas": {
  "Skips": {"type": "object", "readOnly": true, "additionalProperties": {"type": "integer"},
    "description": "How often each reason has occurred"},
  "NewView": {"type": "object", "additionalProperties": false, "required": ["spec"],
    "properties": {"name": {"type": "string"}, "spec": {"type": "string"},
      "within": {"type": ["string", "null"],
        "description": "A smart filter that every reference topic must match"},
      "rank": {"type": "integer", "readOnly": true, "description": "The lower outranks the higher"},
      "sources": {"$ref": "#/components/schemas/Figure"},
      "published": {"$ref": "#/components/schemas/Figure"},
      "removed": {"$ref": "#/components/schemas/Figure"},
      "topics": {"$ref": "#/components/schemas/Figure"},
      "waiting": {"$ref": "#/components/schemas/Figure"},
      "skipped": {"$ref": "#/components/schemas/Skips"},
      "warning": {"type": "string", "readOnly": true}}},
  "View": {"$ref": "#/components/schemas/NewView",
    "required": ["name", "within", "rank", "sources", "published", "removed", "topics", "waiting",
      "skipped"]},
  "PreviewRequest": {"type": "object", "additionalProperties": false, "required": ["spec", "topic"],
    "properties": {"spec": {"type": "string"},
      "within": {"$ref": "#/components/schemas/TextOrNull"}, "topic": {"type": "string"},
      "payload": {"type": "string"}, "payload_base64": {"type": "string"},
      "qos": {"enum": [0, 1, 2]}, "retain": {"type": "boolean"},
      "properties": {"$ref": "#/components/schemas/Properties"}}},
  "Preview": {"type": "object", "additionalProperties": false,
    "required": ["selected", "skipped", "truncated", "items"],
    "properties": {
      "selected": {"type": "boolean", "description": "Whether the selector selects the topic"},
      "skipped": {"$ref": "#/components/schemas/Skips"},
      "truncated": {"type": "boolean", "description": "Whether it stopped at one of its limits"},
      "items": {"type": "array", "items": {"$ref": "#/components/schemas/Message"}},
      "warning": {"type": "string"}}}
}})";
}

}  // namespace switchyard
