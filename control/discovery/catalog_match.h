// What the catalog makes of a discovered template. Any thread.
#pragma once

#include "control/catalog/snapshot.h"
#include "control/discovery/fold.h"

namespace switchyard::discovery {

// Exactly one of the three is there.
struct CatalogMatch {
  std::optional<std::string> event;           // It describes all of the template's topics.
  std::optional<std::string> obstacle;        // Why it cannot be adopted as it is.
  std::optional<std::string> suggested_name;  // For adopting it.
};

CatalogMatch match_catalog(const Discovered& found, const EventSnapshot& snapshot);

// Gives its variables the names that they have in `event`, the template that describes it.
void take_names(Discovered& found, Bytes event);

// A name like the root, that no event has.
std::string free_name(Bytes root, const EventSnapshot& snapshot);

}  // namespace switchyard::discovery
