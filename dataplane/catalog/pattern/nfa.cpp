#include "dataplane/catalog/pattern/nfa.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

#include "dataplane/base/taking.h"
#include "dataplane/catalog/pattern/plain_pattern.h"
#include "dataplane/json/tokens.h"

namespace switchyard::catalog {
namespace {

// Each function takes its part off the front of the text, and is false for syntax that it leaves
// to RE2.
class NfaReader {
 public:
  explicit NfaReader(Bytes text) : rest_(text) {}

  std::optional<PatternNfa> read() {
    if (!alternatives(nfa_.program, 0) || !rest_.empty()) return std::nullopt;
    return std::move(nfa_);
  }

 private:
  using Kind = PatternNfa::Instruction::Kind;
  using Program = std::vector<PatternNfa::Instruction>;

  static constexpr std::size_t kLongestProgram = 16'384;
  static constexpr std::size_t kDeepestGroup = 64;

  static std::int32_t length_of(const Program& program) {
    return static_cast<std::int32_t>(program.size());
  }
  static bool append(Program& program, const Program& more) {
    program.insert(program.end(), more.begin(), more.end());
    return program.size() <= kLongestProgram;
  }

  bool alternatives(Program& program, std::size_t depth) {
    std::vector<std::int32_t> jumps;
    for (;;) {
      Program branch;
      while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
        Program part;
        if (!term(part, depth) || !repeat(part, branch)) return false;
      }
      const bool is_last = !take_prefix(rest_, "|");
      if (!is_last) program.push_back({Kind::fork, length_of(branch) + 2});
      if (!append(program, branch)) return false;
      if (is_last) break;
      jumps.push_back(length_of(program));
      program.push_back({Kind::jump});
    }
    for (const std::int32_t at : jumps) program[at].operand = length_of(program) - at;
    return true;
  }

  bool term(Program& program, std::size_t depth) {
    if (take_prefix(rest_, "(")) {
      if (take_prefix(rest_, "?P<")) {
        take_until(rest_, ">");
      } else if (!take_prefix(rest_, "?:") && rest_.starts_with('?')) {
        return false;
      }
      return depth < kDeepestGroup && alternatives(program, depth + 1) && take_prefix(rest_, ")");
    }
    if (take_prefix(rest_, "^")) return append(program, {{Kind::text_start}});
    if (take_prefix(rest_, "$")) return append(program, {{Kind::text_end}});
    if (Bytes("*+?{").find(rest_[0]) != Bytes::npos) return false;
    const char* const start = rest_.data();
    if (!(take_prefix(rest_, "[") ? character_class() : character())) return false;
    const auto [entry, is_new] = numbers_.emplace(Bytes(start, rest_.data()), numbers_.size());
    if (is_new) nfa_.atoms.push_back(entry->first);
    return append(program, {{Kind::atom, entry->second}});
  }

  // Adds `part` to `program` as often as the text asks.
  bool repeat(const Program& part, Program& program) {
    const std::size_t before = rest_.size();
    Repeats repeats;
    if (!repeats.take(rest_)) return false;
    if (rest_.size() != before) take_prefix(rest_, "?");  // A lazy one matches the same texts.
    for (std::size_t count = 0; count < repeats.least; ++count) {
      if (!append(program, part)) return false;
    }
    if (repeats.most == Repeats::kEndless) {
      program.push_back({Kind::fork, length_of(part) + 2});
      return append(program, part) && append(program, {{Kind::jump, -length_of(part) - 1}});
    }
    for (auto left = static_cast<std::int32_t>(repeats.most - repeats.least); left > 0; --left) {
      program.push_back({Kind::fork, left * (length_of(part) + 1)});
      if (!append(program, part)) return false;
    }
    return true;
  }

  // After its bracket. A closing bracket that comes first is a member.
  bool character_class() {
    take_prefix(rest_, "^");
    do {
      if (rest_.empty() || rest_.starts_with("[:") || !character()) return false;
    } while (!take_prefix(rest_, "]"));
    return true;
  }

  bool character() {
    if (take_prefix(rest_, "\\")) return escape();
    note(json::take_character(rest_));
    return true;
  }

  bool escape() {
    if (rest_.empty()) return false;
    const char32_t letter = json::take_character(rest_);
    if (letter != 'x' && letter != 'p' && letter != 'P') {
      return letter < 0x80 &&
             (std::isalnum(static_cast<int>(letter)) == 0 ||
              Bytes("dDsSwWafnrtv").find(static_cast<char>(letter)) != Bytes::npos);
    }
    Bytes argument = rest_.substr(0, letter == 'x' ? 2 : 1);
    if (take_prefix(rest_, "{")) {
      argument = take_until(rest_, "}");
    } else {
      rest_.remove_prefix(argument.size());
    }
    std::uint32_t code = 0;
    if (letter == 'x') std::from_chars(argument.begin(), argument.end(), code, 16);
    note(code);
    nfa_.has_unicode_classes |= letter != 'x';
    return true;
  }

  void note(char32_t code) {
    if (code >= 0x80) nfa_.named_characters.push_back(code);
  }

  Bytes rest_;
  PatternNfa nfa_;
  std::map<Bytes, std::int32_t> numbers_;  // Of the atoms.
};

}  // namespace

std::optional<PatternNfa> PatternNfa::read(Bytes text) { return NfaReader(text).read(); }

}  // namespace switchyard::catalog
