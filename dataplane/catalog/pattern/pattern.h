// A regular expression whose cost is known before it runs. Most become automata that take a fixed
// time for each byte. The rest are run by RE2, with a copy for each thread. Immutable once it is
// compiled; a thread passes its own number as `reader`.
#pragma once

#include <memory>
#include <vector>

#include "dataplane/base/bytes.h"
#include "dataplane/base/result.h"
#include "dataplane/catalog/pattern/dfa.h"
#include "dataplane/catalog/pattern/plain_pattern.h"

namespace re2 {
class RE2;
}

namespace switchyard::catalog {

class Pattern {
 public:
  static constexpr std::size_t kMostBytes = 512 * kKiB;  // Of each copy.

  static Result<Pattern> compile(Bytes text, Anchoring anchoring, std::size_t readers);

  // `text` is UTF-8.
  bool matches(Bytes text, std::size_t reader) const;
  // The most that `matches` takes for this text. A step is a few nanoseconds.
  std::size_t steps_of(Bytes text) const {
    return needs_re2(text) ? (text.size() + 1) * re2_steps_of_a_byte_ : 1 + text.size() / 2;
  }
  // 0 if RE2 never runs it.
  std::size_t re2_steps_of_a_byte() const { return re2_steps_of_a_byte_; }

 private:
  bool needs_re2(Bytes text) const { return !copies_.empty() && !(dfa_ && is_ascii(text)); }
  static bool is_ascii(Bytes text);

  Anchoring anchoring_ = Anchoring::whole;
  std::shared_ptr<const PlainPattern> plain_;
  std::shared_ptr<const PatternDfa> dfa_;  // Beside copies, it is for ASCII only.
  std::vector<std::shared_ptr<const re2::RE2>> copies_;
  std::size_t re2_steps_of_a_byte_ = 0;
};

}  // namespace switchyard::catalog
