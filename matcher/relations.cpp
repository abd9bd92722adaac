#include "matcher/relations.h"

namespace switchyard::matcher {
namespace {

constexpr char kUnheardOf = '\xF8';

struct Level {
  std::string_view text;
  bool is_prefix = true;

  bool covers(Level other) const {
    return is_prefix ? other.text.starts_with(text) : !other.is_prefix && other.text == text;
  }
};

class Levels {
 public:
  explicit Levels(Key key) : rest_(key.bytes) {}

  bool has_next() const { return !rest_.empty() && !is_open(); }
  // Whether all that is left is a final `#`.
  bool is_open() const { return rest_.starts_with(Key::kAnyLevels); }

  // A final `#` gives any number of levels that match anything.
  Level next() {
    if (is_open()) return {};
    std::string_view text = rest_.substr(0, rest_.find('/'));
    rest_.remove_prefix(text.size() + 1);
    const bool is_prefix = text.ends_with(Key::kAnyText);
    text.remove_suffix(is_prefix ? 1 : 0);
    return {text, is_prefix};
  }

 private:
  std::string_view rest_;
};

// No wildcard in the first level matches a topic that starts with '$'.
bool is_system(Level first) { return first.text.starts_with('$'); }

bool matches_nothing(Key key) {
  const Level first = Levels(key).next();
  return (is_system(first) && first.is_prefix) ||
         key.bytes.find(Key::kEscapedSlash) != std::string_view::npos;
}

// Gives `visit` each level of the intersection. Returns false if that is empty.
template <typename Visit>
bool walk_both(Key one, Key other, bool& is_open, Visit visit) {
  if (matches_nothing(one) || matches_nothing(other)) return false;
  Levels left(one);
  Levels right(other);
  if (is_system(Levels(one).next()) != is_system(Levels(other).next())) return false;
  do {
    if (!(left.has_next() || left.is_open()) || !(right.has_next() || right.is_open()))
      return false;
    const Level mine = left.next();
    const Level theirs = right.next();
    if (!mine.covers(theirs) && !theirs.covers(mine)) return false;
    visit(mine.covers(theirs) ? theirs : mine);
  } while (left.has_next() || right.has_next());
  is_open = left.is_open() && right.is_open();
  return true;
}

}  // namespace

bool contains(Key outer, Key inner) {
  Levels wide(outer);
  Levels narrow(inner);
  // Every topic has a first level, even one that `#` matches.
  const Level first = narrow.next();
  const Level wide_first = wide.next();
  bool holds = wide_first.covers(first) && !(is_system(first) && wide_first.is_prefix);
  while (holds && wide.has_next()) holds = narrow.has_next() && wide.next().covers(narrow.next());
  return (holds && (wide.is_open() || !(narrow.has_next() || narrow.is_open()))) ||
         matches_nothing(inner);
}

bool intersect(Key one, Key other, std::string& both) {
  both.clear();
  bool is_open = false;
  const bool meet = walk_both(one, other, is_open, [&](Level level) {
    both.append(level.text).append(level.is_prefix ? 1 : 0, Key::kAnyText) += '/';
  });
  if (is_open) both += Key::kAnyLevels;
  return meet;
}

bool overlaps(Key one, Key other) {
  bool is_open = false;
  return walk_both(one, other, is_open, [](Level) {});
}

std::string general_topic(Key key, std::size_t more_levels) {
  std::string topic;
  Levels levels(key);
  const auto add = [&](Level level) {
    topic.append(level.text).append(level.is_prefix ? 1 : 0, kUnheardOf) += '/';
  };
  do {
    add(levels.next());
  } while (levels.has_next());
  for (; levels.is_open() && more_levels > 0; --more_levels) add({});
  topic.pop_back();
  return topic;
}

}  // namespace switchyard::matcher
