// Finds what a `$ref` names inside its own schema. Nothing is ever fetched. One thread.
#pragma once

#include "dataplane/catalog/schema/rules.h"

namespace switchyard::catalog::schemas {

class RefResolver {
 public:
  // The whole schema, or a part of it that has an `$id`.
  struct Resource {
    std::string uri;
    JsonValue root;
    std::map<Bytes, JsonValue> anchors;
  };

  struct Target {
    JsonValue value;
    Resource* resource;
  };

  explicit RefResolver(JsonValue root);

  Resource& top() { return resources_.front(); }
  // Notes a subschema's `$id`, and gives the resource that it and its children then belong to.
  Result<Resource*> identify(JsonValue schema, Bytes id, Resource& outer);
  Result<Target> find(Bytes reference, Resource& from);

 private:
  std::deque<Resource> resources_;
  std::map<std::string, Resource*> by_uri_;  // Null if two claim the URI.
};

}  // namespace switchyard::catalog::schemas
