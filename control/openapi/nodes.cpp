// The shape of a cluster's node.
#include "control/openapi/components.h"

const char* const switchyard::openapi::kNodes = R"({
"schemas": {
  "Node": {"fields": {"name!": "string", "address!": "string",
    "state!": {"enum": ["up", "down", "draining", "drained"]}, "draining!": "boolean",
    "self!": "boolean: It is the node that answers",
    "connected!": "boolean: The node that answers reaches it", "runs_links!": "boolean",
    "shards!": "integer", "leads!": "integer: Partitions and named subscriptions",
    "replicas!": "integer", "out_of_sync!": "integer", "clients!": "integer|null",
    "sessions!": "integer|null"}}
}})";
