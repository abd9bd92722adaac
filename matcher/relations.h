// How the sets of topics that two filters match lie to each other. Any thread.
#pragma once

#include <string>

#include "matcher/filter.h"

namespace switchyard::matcher {

// Whether every topic that `inner` matches is matched by `outer`.
bool contains(Key outer, Key inner);

// Whether some topic is matched by both. If so, `both` becomes the key that matches just those.
bool intersect(Key one, Key other, std::string& both);
bool overlaps(Key one, Key other);

// A topic that `key` matches, with `more_levels` in place of a final `#`. Its wildcards are filled
// with text that no filter has. So a filter matches it only if it matches every topic of `key` that
// has as many levels.
std::string general_topic(Key key, std::size_t more_levels);

}  // namespace switchyard::matcher
