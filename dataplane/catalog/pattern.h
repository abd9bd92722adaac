// A regular expression, with a copy for each thread that uses it, since RE2 builds its automaton as
// it goes. Immutable once it is compiled; a thread passes its own number as `reader`.
#pragma once

#include <memory>
#include <vector>

#include "dataplane/base/bytes.h"
#include "dataplane/base/result.h"
#include "dataplane/catalog/plain_pattern.h"

namespace re2 {
class RE2;
}

namespace switchyard::catalog {

class Pattern {
 public:
  static constexpr std::size_t kMostBytes = 512 * kKiB;  // Of each copy.

  static Result<Pattern> compile(Bytes text, std::size_t readers);

  bool matches_whole(Bytes text, std::size_t reader) const;
  bool occurs_in(Bytes text, std::size_t reader) const;

 private:
  std::shared_ptr<const PlainPattern> plain_;  // With it, there are no copies.
  std::vector<std::shared_ptr<const re2::RE2>> copies_;
};

}  // namespace switchyard::catalog
