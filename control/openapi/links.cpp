// The shapes of the bodies of links.
#include "control/openapi/components.h"

const char* const switchyard::openapi::kLinks = R"({
"schemas": {
  "LinkFilters": {"type": ["object", "null"], "additionalProperties": false,
    "description": "A topic may cross if an allow filter matches it, and no deny filter does",
    "properties": {"allow": {"type": ["array", "null"], "maxItems": 64, "items": "string"},
      "deny": {"type": ["array", "null"], "maxItems": 64, "items": "string"}}},
  "LinkStatus": {"type": "object", "readOnly": true, "additionalProperties": false,
    "required": ["state", "since", "error", "connects", "wanted", "sent", "received", "duplicates",
      "spooled", "spooled_bytes", "full", "dropped"],
    "properties": {"state": {"enum": ["up", "down", "standby"]}, "since": "TextOrNull",
      "error": "TextOrNull", "connects": "Figure", "wanted": "Figure", "sent": "Figure",
      "received": "Figure", "duplicates": "Figure", "spooled": "Figure", "spooled_bytes": "Figure",
      "full": "boolean: Whether its publishers are refused",
      "dropped": {"type": "object", "additionalProperties": "integer",
        "description": "How often each reason has occurred"}}},
  "LinkFields": {"fields": {"name": "string",
    "direction": {"enum": ["dialled", "accepted"], "readOnly": true},
    "url": "string: mqtt://HOST:PORT or mqtts://HOST:PORT",
    "mode": {"enum": ["mesh", "bridge", null]}, "username": "TextOrNull",
    "password": {"type": ["string", "null"], "writeOnly": true},
    "has_password": {"type": "boolean", "readOnly": true}, "client_id": "TextOrNull",
    "ca": "string|null: Authorities and revocation lists, as PEM",
    "certificate": "string|null: The link's own, as PEM",
    "key": {"type": ["string", "null"], "writeOnly": true},
    "mqtt_version": {"enum": ["5", "3.1.1", null]}, "export": "LinkFilters",
    "import": "LinkFilters", "spool_size": "integer|string|null", "status": "LinkStatus",
    "warning": {"type": "string", "readOnly": true}}},
  "NewLink": {"$ref": "LinkFields", "required": ["url"]},
  "Link": {"$ref": "LinkFields", "required": ["name", "direction", "mode", "username", "status"],
    "properties": {"password": false, "key": false}}
}})";
