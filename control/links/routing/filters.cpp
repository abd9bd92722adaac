#include "control/links/routing/filters.h"

#include <algorithm>

#include "dataplane/mqtt/text.h"
#include "matcher/relations.h"

namespace switchyard::links {
namespace {

using matcher::Key;

constexpr Bytes kAnyLevel = "\xFF/";

// With its slash. Empty at the end, and at a final `#`.
Bytes take_level(Bytes& key) {
  const Bytes level = key.substr(0, key.find('/') + 1);
  key.remove_prefix(level.size());
  return level;
}

// The narrowest key of plain MQTT that contains both.
std::string plain_union(Bytes one, Bytes other) {
  std::string both;
  while (one.find('/') != Bytes::npos && other.find('/') != Bytes::npos) {
    const Bytes level = take_level(one);
    const bool is_literal = !level.ends_with(kAnyLevel);
    both += take_level(other) == level && is_literal ? level : kAnyLevel;
  }
  if (!one.empty() || !other.empty()) both += Key::kAnyLevels;
  return both;
}

// Each character of `escaped` gets a backslash.
std::string filter_text(Bytes key, Bytes escaped) {
  std::string text;
  for (const char byte : key) {
    if (byte == Key::kAnyText) {
      text += text.empty() || text.back() == '/' ? '+' : '*';
    } else if (byte == Key::kAnyLevels) {
      text += "#/";
    } else {
      if (escaped.find(byte) != Bytes::npos) text += '\\';
      text += byte;
    }
  }
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace

std::string smart_text(Bytes key) { return filter_text(key, "\\*>!+#"); }

bool is_valid_key(Bytes key) {
  const std::string text = smart_text(key);
  matcher::Filter filter;
  return mqtt::is_valid_text(text) && !filter.parse(text, matcher::Dialect::smart) &&
         filter.key().bytes == key;
}

std::set<std::string> plain_cover(const std::vector<std::string>& keys) {
  std::vector<std::string> apart;
  for (const std::string& key : keys) {
    // No topic has these characters.
    if (key.find_first_of("+#") != std::string::npos) continue;
    std::string grown = plain_union(key, key);
    for (auto other = apart.begin(); other != apart.end();) {
      if (!matcher::overlaps({*other}, {grown})) {
        ++other;
        continue;
      }
      grown = plain_union(*other, grown);
      apart.erase(other);
      other = apart.begin();
    }
    apart.push_back(std::move(grown));
  }
  std::set<std::string> texts;
  for (const std::string& key : apart) texts.insert(filter_text(key, {}));
  return texts;
}

bool AllowDenyList::allows_key(Bytes key) const {
  const auto matches = [&](const std::string& filter) {
    return matcher::contains({filter}, {key});
  };
  return std::ranges::any_of(allow, matches) && std::ranges::none_of(deny, matches);
}

}  // namespace switchyard::links
