// The shapes of the bodies of topic views.
#include "control/openapi/components.h"

const char* const switchyard::openapi::kViews = R"({
"schemas": {
  "Skips": {"type": "object", "readOnly": true, "additionalProperties": "integer",
    "description": "How often each reason has occurred"},
  "NewView": {"fields": {"name": "string", "spec!": "string",
    "within": "string|null: A smart filter that every reference topic must match",
    "rank": {"type": "integer", "readOnly": true, "description": "The lower outranks the higher"},
    "sources": "Figure", "published": "Figure", "removed": "Figure", "topics": "Figure",
    "waiting": "Figure", "skipped": "Skips", "warning": {"type": "string", "readOnly": true}}},
  "View": {"$ref": "NewView",
    "required": ["name", "within", "rank", "sources", "published", "removed", "topics", "waiting",
      "skipped"]},
  "PreviewRequest": {"fields": {"spec!": "string", "within": "TextOrNull", "topic!": "string",
    "payload": "string", "payload_base64": "string", "qos": {"enum": [0, 1, 2]},
    "retain": "boolean", "properties": "Properties"}},
  "Preview": {"fields": {"selected!": "boolean: Whether the selector selects the topic",
    "skipped!": "Skips", "truncated!": "boolean: Whether it stopped at one of its limits",
    "items!": "Message[]", "warning": "string"}}
}})";
