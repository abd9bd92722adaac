#include "dataplane/catalog/pattern/plain_pattern.h"

#include <charconv>

#include "dataplane/base/taking.h"

namespace switchyard::catalog {
namespace {

using Characters = std::bitset<128>;

constexpr Bytes kPatternMarks = R"(\.[](){}*+?|^$)";

void add_range(Characters& characters, char first, char last) {
  for (char each = first; each <= last; ++each) characters.set(each);
}

bool is_ordinary(char byte) {
  return byte >= ' ' && byte <= '~' && kPatternMarks.find(byte) == Bytes::npos;
}

// After a backslash.
bool take_escape(Bytes& text, Characters& characters) {
  if (text.empty()) return false;
  const char letter = text[0];
  text.remove_prefix(1);
  if (letter == 'd' || letter == 'w') {
    add_range(characters, '0', '9');
    if (letter == 'd') return true;
    add_range(characters, 'a', 'z');
    add_range(characters, 'A', 'Z');
    characters.set('_');
    return true;
  }
  if (letter != '-' && kPatternMarks.find(letter) == Bytes::npos) return false;
  characters.set(letter);
  return true;
}

// After a bracket. A dash that is neither last nor in a plain range is left to RE2.
bool take_class(Bytes& text, Characters& characters) {
  do {
    if (take_prefix(text, "\\")) {
      if (!take_escape(text, characters)) return false;
      continue;
    }
    if (text.size() < 2 || !(is_ordinary(text[0]) || text[0] == '.')) return false;
    if (text[0] == '-' && text[1] != ']') return false;
    const bool is_range = text.size() > 2 && text[1] == '-' && text[2] != ']';
    if (is_range && !is_ordinary(text[2])) return false;
    add_range(characters, text[0], text[is_range ? 2 : 0]);
    text.remove_prefix(is_range ? 3 : 1);
  } while (!take_prefix(text, "]"));
  return true;
}

bool take_characters(Bytes& text, Characters& characters) {
  if (take_prefix(text, "\\")) return take_escape(text, characters);
  if (take_prefix(text, "[")) return take_class(text, characters);
  if (!is_ordinary(text[0])) return false;
  characters.set(text[0]);
  text.remove_prefix(1);
  return true;
}

// RE2 reads braces around a number with a leading zero as plain text.
bool take_count(Bytes& text, std::size_t& count) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || (text[0] == '0' && end != text.data() + 1)) return false;
  text.remove_prefix(end - text.data());
  return true;
}

}  // namespace

bool Repeats::take(Bytes& text) {
  if (take_prefix(text, "?")) {
    least = 0;
  } else if (take_prefix(text, "+")) {
    most = kEndless;
  } else if (take_prefix(text, "*")) {
    least = 0;
    most = kEndless;
  } else if (take_prefix(text, "{")) {
    if (!take_count(text, least)) return false;
    most = take_prefix(text, ",") ? kEndless : least;
    if (most == kEndless && !text.starts_with('}') && !take_count(text, most)) return false;
    return take_prefix(text, "}");
  }
  return true;
}

std::optional<PlainPattern> PlainPattern::read(Bytes text) {
  PlainPattern pattern;
  pattern.holds_start_ = take_prefix(text, "^");
  while (!text.empty() && text != "$") {
    Characters characters;
    Repeats repeats;
    if (!take_characters(text, characters) || !repeats.take(text) ||
        !pattern.add(characters, repeats.least, repeats.most))
      return std::nullopt;
  }
  pattern.holds_end_ = !text.empty();
  return pattern;
}

// What has no upper bound ends with an optional place that repeats.
bool PlainPattern::add(const Characters& characters, std::size_t least, std::size_t most) {
  for (std::size_t place = 0; place < (most == Repeats::kEndless ? least + 1 : most); ++place) {
    if (place >= least) skips_ |= last_;
    if ((last_ <<= 1) == 0) return false;
    for (std::size_t byte = 0; byte < characters.size(); ++byte)
      entered_by_[byte] |= characters[byte] ? last_ : 0;
  }
  if (most == Repeats::kEndless) repeats_ |= last_;
  return true;
}

bool PlainPattern::matches(Bytes text, bool from_start, bool to_end) const {
  const States restart = from_start ? 0 : 1;
  const States enough = to_end ? 0 : last_;
  States states = with_skips(1);
  for (const char byte : text) {
    if ((states & enough) != 0) return true;
    const States moved = (states << 1) | (states & repeats_);
    states = with_skips((moved & entered_by_[static_cast<unsigned char>(byte)]) | restart);
  }
  return (states & last_) != 0;
}

}  // namespace switchyard::catalog
