// Every view: what was asked for, and what that compiles to. Immutable once it is shared, and then
// any thread may read it.
#pragma once

#include "control/views/documents.h"

namespace switchyard {

struct ViewSnapshot {
  struct Entry : ViewDefinition {
    views::ViewId id = 0;
  };

  // A key points into its entry.
  SharedMap<Bytes, std::shared_ptr<const Entry>> entries;
  views::Directory directory;
  views::ViewId last_id = 0;

  // Throws a Refusal when there is none.
  const Entry& at(Bytes name) const { return *entry_at(entries, name, "view"); }
  // In the order of precedence.
  std::vector<const Entry*> ranked() const;

  // In place of any of its name.
  void put(ViewDefinition definition, views::ViewId id);
  void erase(std::string_view name);
};

// For a document of rules. It is an array, since tools reorder the members of an object.
Json::Array describe_views(const ViewSnapshot& snapshot);

}  // namespace switchyard
