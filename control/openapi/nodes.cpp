// The shape of a cluster's node.
#include "control/openapi/components.h"

namespace switchyard {

std::string_view openapi_node_components() {
  return R"({
"schemas": {
  "Node": {"type": "object", "additionalProperties": false,
    "required": ["name", "address", "state", "draining", "self", "connected", "runs_links",
      "shards", "leads", "replicas", "out_of_sync", "clients", "sessions"],
    "properties": {"name": {"type": "string"}, "address": {"type": "string"},
      "state": {"enum": ["up", "down", "draining", "drained"]}, "draining": {"type": "boolean"},
      "self": {"type": "boolean", "description": "It is the node that answers"},
      "connected": {"type": "boolean", "description": "The node that answers reaches it"},
      "runs_links": {"type": "boolean"}, "shards": {"type": "integer"},
      "leads": {"type": "integer", "description": "Partitions and named subscriptions"},
      "replicas": {"type": "integer"}, "out_of_sync": {"type": "integer"},
      "clients": {"type": ["integer", "null"]}, "sessions": {"type": ["integer", "null"]}}}
}})";
}

}  // namespace switchyard
