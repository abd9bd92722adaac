// The events as the shards see them. Immutable once it is shared; any thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>

#include "dataplane/catalog/schema/schema.h"
#include "dataplane/catalog/template.h"

namespace switchyard::catalog {

enum class Enforce : std::uint8_t { off, warn, reject };

// Compiled for as many readers as there are shards.
struct Event {
  std::string name;
  Template topic;
  std::shared_ptr<const Schema> schema;  // Null allows any payload.
  Enforce enforce = Enforce::off;
};

// From 1. An event keeps its id, and with it its counts, while it keeps its root. No id is used
// twice while the broker runs.
using EventId = std::uint32_t;

// No two have the same root. One root may lie under another, and then a topic belongs to the
// longest that it is under.
using Directory = std::map<EventId, std::shared_ptr<const Event>>;

// The events that the shards must know: the enforced ones, and those that take topics from them.
std::set<EventId> governing(const Directory& directory);

}  // namespace switchyard::catalog
