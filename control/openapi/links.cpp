// The shapes of the bodies of links.
#include "control/openapi/components.h"

namespace switchyard {

std::string_view openapi_link_components() {
  return R"({
"schemas": {
  "LinkFilters": {"type": ["object", "null"], "additionalProperties": false,
    "description": "A topic may cross if an allow filter matches it, and no deny filter does",
    "properties": {
      "allow": {"type": ["array", "null"], "maxItems": 64, "items": {"type": "string"}},
      "deny": {"type": ["array", "null"], "maxItems": 64, "items": {"type": "string"}}}},
  "LinkStatus": {"type": "object", "readOnly": true, "additionalProperties": false,
    "required": ["state", "since", "error", "connects", "wanted", "sent", "received", "duplicates",
      "spooled", "spooled_bytes", "full", "dropped"],
    "properties": {"state": {"enum": ["up", "down", "standby"]},
      "since": {"$ref": "#/components/schemas/TextOrNull"},
      "error": {"$ref": "#/components/schemas/TextOrNull"},
      "connects": {"$ref": "#/components/schemas/Figure"},
      "wanted": {"$ref": "#/components/schemas/Figure"},
      "sent": {"$ref": "#/components/schemas/Figure"},
      "received": {"$ref": "#/components/schemas/Figure"},
      "duplicates": {"$ref": "#/components/schemas/Figure"},
      "spooled": {"$ref": "#/components/schemas/Figure"},
      "spooled_bytes": {"$ref": "#/components/schemas/Figure"},
      "full": {"type": "boolean", "description": "Whether its publishers are refused"},
      "dropped": {"type": "object", "additionalProperties": {"type": "integer"},
        "description": "How often each reason has occurred"}}},
  "LinkFields": {"type": "object", "additionalProperties": false,
    "properties": {"name": {"type": "string"},
      "direction": {"enum": ["dialled", "accepted"], "readOnly": true},
      "url": {"type": "string", "description": "mqtt://HOST:PORT or mqtts://HOST:PORT"},
      "mode": {"enum": ["mesh", "bridge", null]},
      "username": {"$ref": "#/components/schemas/TextOrNull"},
      "password": {"type": ["string", "null"], "writeOnly": true},
      "has_password": {"type": "boolean", "readOnly": true},
      "client_id": {"$ref": "#/components/schemas/TextOrNull"},
      "ca": {"type": ["string", "null"], "description": "Authorities and revocation lists, as PEM"},
      "certificate": {"type": ["string", "null"], "description": "The link's own, as PEM"},
      "key": {"type": ["string", "null"], "writeOnly": true},
      "mqtt_version": {"enum": ["5", "3.1.1", null]},
      "export": {"$ref": "#/components/schemas/LinkFilters"},
      "import": {"$ref": "#/components/schemas/LinkFilters"},
      "spool_size": {"type": ["integer", "string", "null"]},
      "status": {"$ref": "#/components/schemas/LinkStatus"},
      "warning": {"type": "string", "readOnly": true}}},
  "NewLink": {"$ref": "#/components/schemas/LinkFields", "required": ["url"]},
  "Link": {"$ref": "#/components/schemas/LinkFields",
    "required": ["name", "direction", "mode", "username", "status"],
    "properties": {"password": false, "key": false}}
}})";
}

}  // namespace switchyard
