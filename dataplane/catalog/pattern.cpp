#include "dataplane/catalog/pattern.h"

#include <fmt/core.h>
#include <re2/re2.h>

namespace switchyard::catalog {

Result<Pattern> Pattern::compile(Bytes text, std::size_t readers) {
  RE2::Options options(RE2::Quiet);
  options.set_never_capture(true);
  options.set_max_mem(kMostBytes);
  Pattern pattern;
  while (pattern.copies_.size() < readers) {
    const RE2& copy =
        *pattern.copies_.emplace_back(std::make_shared<const RE2>(std::string(text), options));
    if (copy.error_code() == RE2::ErrorPatternTooLarge)
      return Error{fmt::format("the pattern does not fit in {} KiB", kMostBytes / kKiB)};
    if (!copy.ok()) return Error{"it is not an RE2 pattern: " + copy.error()};
    if (const std::optional<PlainPattern> plain = PlainPattern::read(text)) {
      pattern.plain_ = std::make_shared<const PlainPattern>(*plain);
      pattern.copies_.clear();
      break;
    }
  }
  return pattern;
}

bool Pattern::matches_whole(Bytes text, std::size_t reader) const {
  if (plain_) return plain_->matches_whole(text);
  SWITCHYARD_ASSERT(reader < copies_.size());
  return copies_[reader]->Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_BOTH,
                                nullptr, 0);
}

bool Pattern::occurs_in(Bytes text, std::size_t reader) const {
  if (plain_) return plain_->occurs_in(text);
  SWITCHYARD_ASSERT(reader < copies_.size());
  return copies_[reader]->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED,
                                nullptr, 0);
}

}  // namespace switchyard::catalog
