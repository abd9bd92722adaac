#include "dataplane/catalog/pattern/pattern.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

namespace switchyard::catalog {
namespace {

// At worst RE2 follows every instruction of its program for every byte. A Unicode class is hundreds
// of instructions, of which only a few are live at a time.
std::size_t worst_steps_of_a_byte(const RE2& compiled, const std::optional<PatternNfa>& nfa) {
  constexpr std::size_t kStepsOfAnInstruction = 2;
  constexpr std::size_t kLiveInAClass = 8;
  std::size_t instructions = compiled.ProgramSize();
  if (nfa) instructions = std::min(instructions, kLiveInAClass * (nfa->program.size() + 1));
  return kStepsOfAnInstruction * instructions;
}

}  // namespace

Result<Pattern> Pattern::compile(Bytes text, Anchoring anchoring, std::size_t readers) {
  RE2::Options options(RE2::Quiet);
  options.set_never_capture(true);
  options.set_max_mem(kMostBytes);
  const auto make_copy = [&] { return std::make_shared<const RE2>(std::string(text), options); };
  const std::shared_ptr<const RE2> first = make_copy();
  if (first->error_code() == RE2::ErrorPatternTooLarge)
    return Error{fmt::format("the pattern does not fit in {} KiB", kMostBytes / kKiB)};
  if (!first->ok()) return Error{"it is not an RE2 pattern: " + first->error()};

  Pattern pattern;
  pattern.anchoring_ = anchoring;
  if (const std::optional<PlainPattern> plain = PlainPattern::read(text)) {
    pattern.plain_ = std::make_shared<const PlainPattern>(*plain);
    return pattern;
  }
  const std::optional<PatternNfa> nfa = PatternNfa::read(text);
  if (std::optional<PatternDfa> dfa = nfa ? PatternDfa::build(*nfa, anchoring) : std::nullopt) {
    pattern.dfa_ = std::make_shared<const PatternDfa>(std::move(*dfa));
    if (!nfa->has_unicode_classes) return pattern;
  }
  pattern.re2_steps_of_a_byte_ = worst_steps_of_a_byte(*first, nfa);
  pattern.copies_ = {first};
  while (pattern.copies_.size() < readers) pattern.copies_.push_back(make_copy());
  return pattern;
}

bool Pattern::is_ascii(Bytes text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

bool Pattern::matches(Bytes text, std::size_t reader) const {
  const bool is_whole = anchoring_ == Anchoring::whole;
  if (plain_) return is_whole ? plain_->matches_whole(text) : plain_->occurs_in(text);
  if (!needs_re2(text)) return dfa_->matches(text);
  SWITCHYARD_ASSERT(reader < copies_.size());
  return copies_[reader]->Match({text.data(), text.size()}, 0, text.size(),
                                is_whole ? RE2::ANCHOR_BOTH : RE2::UNANCHORED, nullptr, 0);
}

}  // namespace switchyard::catalog
