#include "control/catalog/versions.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace switchyard {
namespace {

// Those of v1.2 are 1 and 2. A level that is no version has none.
std::vector<std::uint64_t> version_numbers(Bytes level) {
  std::vector<std::uint64_t> numbers;
  for (Bytes separators = "vV"; !level.empty(); separators = ".") {
    std::uint32_t number = 0;
    const auto [end, failure] = std::from_chars(level.begin() + 1, level.end(), number);
    if (separators.find(level[0]) == Bytes::npos || failure != std::errc{}) return {};
    numbers.push_back(number);
    level = Bytes(end, level.end());
  }
  return numbers;
}

struct VersionedRoot {
  explicit VersionedRoot(Bytes root) {
    for (Bytes rest = root; !rest.empty();) {
      const std::size_t start = rest.rfind('/') + 1;
      if (numbers = version_numbers(rest.substr(start)); !numbers.empty()) {
        before = rest.substr(0, start);
        version = rest.substr(start);
        after = root.substr(rest.size());
        return;
      }
      rest = rest.substr(0, std::max<std::size_t>(start, 1) - 1);
    }
  }

  Bytes before;
  Bytes version;
  Bytes after;
  std::vector<std::uint64_t> numbers;
};

}  // namespace

Bytes version_of(Bytes root) { return VersionedRoot(root).version; }

std::string next_version_of(Bytes root) {
  const VersionedRoot parts(root);
  if (parts.version.empty()) return fmt::format("{}/v2", root);
  return fmt::format("{}{}{}{}", parts.before, parts.version[0], parts.numbers[0] + 1, parts.after);
}

std::vector<const EventSnapshot::Entry*> family_of(const EventSnapshot::Entry& event,
                                                   const EventSnapshot& snapshot) {
  const VersionedRoot own(event.root());
  if (own.version.empty()) return {&event};
  std::multimap<std::vector<std::uint64_t>, const EventSnapshot::Entry*> by_age;
  for (auto at = snapshot.roots.lower_bound(own.before);
       at != snapshot.roots.end() && at->first.starts_with(own.before); ++at) {
    const VersionedRoot other(at->first);
    if (!other.version.empty() && other.before == own.before && other.after == own.after)
      by_age.emplace(other.numbers, at->second);
  }
  std::vector<const EventSnapshot::Entry*> family;
  for (const auto& member : by_age) family.push_back(member.second);
  return family;
}

}  // namespace switchyard
