// The shapes of the bodies of the event catalog.
#include "control/rest/openapi.h"

namespace switchyard {

std::string_view openapi_event_components() {
  return R"({
"parameters": {
  "q": {"name": "q", "in": "query", "schema": {"type": "string"},
    "description": "Words that must each be in the event, its level values or its field names"},
  "event": {"name": "event", "in": "query", "schema": {"type": "string"},
    "description": "Only those of this event"},
  "force": {"name": "force", "in": "query", "schema": {"type": "boolean"},
    "description": "Even if a schema breaks consumers, or a node has what no other has"}
},
"schemas": {
  "Enforce": {"enum": ["off", "warn", "reject"]},
  "EventRate": {"type": ["number", "null"],
    "description": "Messages a second, estimated from samples. Null when sampling is off."},
  "ValueSpace": {"type": "object", "additionalProperties": false,
    "properties": {"enum": {"type": "array", "items": {"type": ["string", "integer"]}},
      "pattern": {"type": "string", "description": "RE2, of the whole level"},
      "type": {"enum": ["string", "integer", "number"]},
      "null": {"type": ["string", "integer"], "description": "A sentinel, always allowed"}}},
  "EventTraffic": {"type": "object", "additionalProperties": false, "readOnly": true,
    "required": ["rate", "checked", "bad_topics", "bad_payloads", "rejected"],
    "properties": {"rate": {"$ref": "#/components/schemas/EventRate"},
      "checked": {"type": "integer"}, "bad_topics": {"type": "integer"},
      "bad_payloads": {"type": "integer"}, "rejected": {"type": "integer"}}},
  "EventVersion": {"type": "object", "additionalProperties": false,
    "required": ["name", "version", "template", "enforce", "rate", "subscribers"],
    "properties": {"name": {"type": "string"}, "template": {"type": "string"},
      "version": {"$ref": "#/components/schemas/TextOrNull"},
      "enforce": {"$ref": "#/components/schemas/Enforce"},
      "rate": {"$ref": "#/components/schemas/EventRate"}, "subscribers": {"type": "integer"}}},
  "NewEvent": {"type": "object", "additionalProperties": false, "required": ["template"],
    "properties": {"name": {"type": "string"},
      "template": {"type": "string", "description": "Such as ship/docked/v1/{berth}"},
      "description": {"type": "string"}, "owner": {"type": "string"},
      "levels": {
        "type": "object", "additionalProperties": {"$ref": "#/components/schemas/ValueSpace"}},
      "schema": {"type": ["object", "boolean", "null"], "description": "JSON Schema"},
      "enforce": {"$ref": "#/components/schemas/Enforce", "default": "off"},
      "root": {"type": "string", "readOnly": true},
      "version": {"type": ["string", "null"], "readOnly": true},
      "traffic": {"$ref": "#/components/schemas/EventTraffic"},
      "subscribers": {"$ref": "#/components/schemas/Figure",
        "description": "Subscriptions, streams and views whose filters overlap the template"},
      "versions": {"type": "array", "readOnly": true, "description": "Not in a list",
        "items": {"$ref": "#/components/schemas/EventVersion"}}}},
  "Event": {"$ref": "#/components/schemas/NewEvent",
    "required": ["name", "description", "owner", "levels", "schema", "enforce", "root", "version",
      "traffic", "subscribers"]},
  "Violation": {"type": "object", "additionalProperties": false,
    "required": ["time", "event", "part", "rejected", "client_id", "topic", "detail"],
    "properties": {"time": {"type": "string"}, "event": {"type": "string"},
      "part": {"enum": ["topic", "payload"]}, "rejected": {"type": "boolean"},
      "client_id": {"type": "string"}, "topic": {"type": "string"},
      "payload": {"type": "string", "description": "Its first 256 bytes"},
      "payload_base64": {"type": "string"}, "detail": {"type": "string"}}},
  "AsyncApi": {"type": "object", "required": ["asyncapi", "info", "channels"]},
  "ImportRequest": {"type": "object", "additionalProperties": false, "required": ["document"],
    "properties": {"document": {"type": "string", "description": "YAML or JSON"},
      "enforce": {"$ref": "#/components/schemas/Enforce"},
      "skip_refused": {"type": "boolean", "description": "Leave out what cannot be taken"}}},
  "Imported": {"type": "object", "additionalProperties": false,
    "required": ["dry_run", "added", "changed", "unchanged", "notes"],
    "properties": {"dry_run": {"type": "boolean"}, "unchanged": {"type": "integer"},
      "added": {"$ref": "#/components/schemas/Texts"},
      "changed": {"$ref": "#/components/schemas/Texts"},
      "notes": {"$ref": "#/components/schemas/Texts", "description": "What was left out"}}}
}})";
}

}  // namespace switchyard
