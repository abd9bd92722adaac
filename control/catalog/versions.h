// Events whose roots differ only in a level such as v1 or v2 are versions of one another. Any
// thread.
#pragma once

#include "control/catalog/snapshot.h"

namespace switchyard {

// The last level of the root that is v and a number, perhaps with dots. Empty when there is none.
Bytes version_of(Bytes root);
// The root that a breaking change should have.
std::string next_version_of(Bytes root);
// The oldest first. The event is one of them.
std::vector<const EventSnapshot::Entry*> family_of(const EventSnapshot::Entry& event,
                                                   const EventSnapshot& snapshot);

}  // namespace switchyard
