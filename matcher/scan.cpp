#include "matcher/scan.h"

#include <algorithm>
#include <cstring>

namespace switchyard::matcher {
namespace {

// Topics hold no NUL, so '/' can take its place at the bottom of the order.
unsigned rank(char byte) { return byte == '/' ? 0 : static_cast<unsigned char>(byte); }

// Seeks past the levels of `topic` that end before `level_start`, and past everything below them.
Verdict skip_subtree(std::string_view topic, std::size_t level_start, std::string& target) {
  if (level_start == 0) return Verdict::done;
  target.assign(topic.substr(0, level_start - 1)) += '\x01';
  return Verdict::seek;
}

}  // namespace

bool LevelOrder::operator()(std::string_view left, std::string_view right) const {
  // Neighbours share most of their bytes, so those are passed eight at a time.
  constexpr std::size_t kWord = 8;
  const std::size_t shorter = std::min(left.size(), right.size());
  std::size_t same = 0;
  while (same + kWord <= shorter && std::memcmp(&left[same], &right[same], kWord) == 0)
    same += kWord;
  const auto [in_left, in_right] =
      std::mismatch(left.begin() + same, left.end(), right.begin() + same, right.end());
  return in_right != right.end() && (in_left == left.end() || rank(*in_left) < rank(*in_right));
}

Verdict examine(Key key, std::string_view topic, std::string& target) {
  std::size_t at = 0;
  for (std::string_view rest = key.bytes; !rest.empty();) {
    const bool any_levels = rest[0] == Key::kAnyLevels;
    std::string_view wanted = any_levels ? std::string_view() : rest.substr(0, rest.find('/'));
    rest.remove_prefix(wanted.size() + 1);
    const bool any_text = wanted.ends_with(Key::kAnyText);
    if (any_text) wanted.remove_suffix(1);

    // MQTT-4.7.2-1: no wildcard in the first level matches a topic that starts with '$'.
    if (at == 0 && (any_levels || any_text) && topic.starts_with('$')) {
      target.assign(1, '$' + 1);
      return Verdict::seek;
    }
    if (any_levels) return Verdict::match;
    if (at > topic.size()) return Verdict::next;

    const std::string_view level = topic.substr(at, topic.find('/', at) - at);
    if (any_text ? !level.starts_with(wanted) : level != wanted) {
      if (level > wanted) return skip_subtree(topic, at, target);
      target.assign(topic.substr(0, at)) += wanted;
      return Verdict::seek;
    }
    at += level.size() + 1;
  }
  return at > topic.size() ? Verdict::match : skip_subtree(topic, at, target);
}

std::optional<std::string_view> last_level_behind_wildcard(Key key) {
  if (!key.bytes.ends_with('/')) return {};
  const std::string_view levels = key.bytes.substr(0, key.bytes.size() - 1);
  const std::size_t last = levels.rfind('/') + 1;
  if (levels.ends_with(Key::kAnyText) || levels.find(Key::kAnyText) >= last) return {};
  return levels.substr(last);
}

bool matches(Key key, std::string_view topic) {
  std::string unused;
  return examine(key, topic, unused) == Verdict::match;
}

}  // namespace switchyard::matcher
