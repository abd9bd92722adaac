// The shape of a cluster's node.
#include "control/openapi/components.h"

const char* const switchyard::openapi::kNodes = R"({
"schemas": {
  "Node": {"fields": {"name!": "string", "address!": "string",
    "state!": {"enum": ["up", "down", "draining", "drained"]}, "draining!": "boolean",
    "waiting_for!": "string[]: What its drain has yet to do, as sentences",
    "self!": "boolean: It is the node that answers",
    "connected!": "boolean: The node that answers reaches it", "runs_links!": "boolean",
    "shards!": "integer",
    "leads!": "integer: Replica groups, those of sessions and links included",
    "replicas!": "integer", "out_of_sync!": "integer", "clients!": "integer|null",
    "sessions!": "integer|null"}}
}})";
