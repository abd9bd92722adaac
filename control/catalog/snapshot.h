// Every event: what was asked for, and what that compiles to. Immutable once it is shared, and then
// any thread may read it.
#pragma once

#include "control/catalog/documents.h"
#include "dataplane/base/shared_map.h"

namespace switchyard {

struct EventSnapshot {
  struct Entry : EventDefinition {
    catalog::EventId id = 0;
  };

  // A key points into its entry.
  SharedMap<Bytes, std::shared_ptr<const Entry>> entries;
  SharedMap<Bytes, const Entry*> roots;
  catalog::Directory directory;
  catalog::EventId last_id = 0;
  std::size_t bytes = 0;

  // Throws a Refusal when there is none.
  const Entry& at(Bytes name) const { return *entry_at(entries, name, "event"); }
  // Null when there is none, like the next.
  const Entry* with_root(Bytes root) const;
  // The event with the longest root that a topic, or every topic of a template, is under.
  const Entry* owner_of(Bytes topic) const;

  // Its name must be free. Throws a Refusal when its root is not.
  void put(EventDefinition definition, catalog::EventId id);
  void erase(Bytes name);
};

// For a document of rules.
Json::Object describe_events(const EventSnapshot& snapshot);

}  // namespace switchyard
