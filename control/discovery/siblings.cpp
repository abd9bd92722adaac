#include "control/discovery/siblings.h"

#include <algorithm>
#include <map>

namespace switchyard::discovery {
namespace {

// The fewest siblings that are taken for a variable's values, with good evidence and with little.
constexpr std::size_t kAFew = 3;
constexpr std::size_t kMany = 16;
// More names than this under one prefix are no design, whatever they look like.
constexpr std::size_t kMostNames = 256;
constexpr std::size_t kMostVersions = 8;

// Calls `visit` for each run of items that have one key.
template <typename Item, typename Visit>
void for_each_group(std::vector<std::pair<std::uint64_t, Item>>& keyed, Visit visit) {
  std::sort(keyed.begin(), keyed.end());
  keyed.erase(std::unique(keyed.begin(), keyed.end()), keyed.end());
  std::vector<Item> group;
  for (std::size_t at = 0; at < keyed.size(); ++at) {
    group.push_back(keyed[at].second);
    if (at + 1 < keyed.size() && keyed[at + 1].first == keyed[at].first) continue;
    visit(keyed[at].first, group);
    group.clear();
  }
}

// Groups the siblings by what `key_of` makes of their rows. One may be in several groups.
template <typename KeyOf, typename Visit>
void for_each_likeness(const SiblingSet& set, KeyOf key_of, Visit visit) {
  std::vector<std::pair<std::uint64_t, Sibling*>> keyed;
  for (Sibling& sibling : set.siblings) {
    for (const Row row : sibling.rows) {
      const std::pair entry(key_of(row), &sibling);
      if (keyed.empty() || keyed.back() != entry) keyed.push_back(entry);
    }
  }
  for_each_group(keyed, visit);
}

void mark(std::span<Sibling* const> group) {
  for (Sibling* const sibling : group) sibling->varies = true;
}

std::size_t count_varying(const SiblingSet& set) {
  return std::ranges::count_if(set.siblings, &Sibling::varies);
}

// A series needs a few members, lest pm10 and pm25 be folded, unless it is all that there is.
void mark_varying_ids(const SiblingSet& set) {
  std::map<Bytes, std::vector<Sibling*>> series;
  std::vector<Sibling*> versions;
  std::size_t numbered = 0;
  for (Sibling& sibling : set.siblings) {
    const Grid::Value& value = set.value(sibling);
    numbered += value.is_numbered() ? 1 : 0;
    if (value.form == Form::version) versions.push_back(&sibling);
    if (value.is_numbered())
      series[value.form == Form::serial ? series_of(value.text) : "0"].push_back(&sibling);
    sibling.varies = value.form == Form::opaque && is_uuid(value.text);
  }
  if (versions.size() > kMostVersions) mark(versions);
  for (const auto& [name, members] : series) {
    const bool is_alone = name == "0" || members.size() == set.siblings.size();
    if (members.size() >= (is_alone ? 2 : kAFew)) mark(members);
  }
  // Random keys make a series each.
  if (numbered < kMany) return;
  for (Sibling& sibling : set.siblings) sibling.varies |= set.value(sibling).is_numbered();
}

// Whether each id in the next level belongs to one of them, as a van does to a depot. Kinds of
// message would share their ids. That shows only once topics have been seen to repeat.
bool partitions_ids(const SiblingSet& set, std::span<Sibling* const> group) {
  std::vector<std::pair<std::uint64_t, const Sibling*>> owners;
  std::map<Bytes, std::size_t> series;
  std::size_t repeated = 0;
  for (const Sibling* const sibling : group) {
    for (const Row row : sibling->rows) {
      if (set.grid.depth(row) == set.level + 1) continue;
      const Grid::Value& next = set.grid.value(row, set.level + 1);
      ++series[next.form == Form::serial ? series_of(next.text) : "0"];
      owners.emplace_back(set.grid.id(row, set.level + 1), sibling);
      repeated += set.grid.sample(row).sightings > 1 ? 1 : 0;
    }
  }
  std::size_t ids = 0;
  for_each_group(owners, [&](std::uint64_t, const auto&) { ++ids; });
  const bool hardly_shares = 20 * (owners.size() - ids) <= ids;
  return series.size() == 1 && repeated >= 2 * group.size() && hardly_shares;
}

// The siblings of a group are followed by the same tail, and have payloads that begin alike.
bool are_instances(const SiblingSet& set, const Tail& tail, std::span<Sibling* const> group) {
  const auto count = [&](auto holds) {
    return static_cast<std::size_t>(std::ranges::count_if(group, holds));
  };
  const std::size_t ids = count([](const Sibling* sibling) { return sibling->varies; });
  if (ids >= kAFew && 4 * (group.size() - ids) <= ids) return true;
  const std::size_t names = count([&](const Sibling* sibling) {
    return set.value(*sibling).form == Form::verb || set.value(*sibling).form == Form::version;
  });
  if (tail.has_version || 2 * names >= group.size() || group.size() < kAFew) return false;
  if (group.size() >= kMany) return true;
  if (set.level == 0 || tail.has_verb) return false;
  return tail.has_literal || partitions_ids(set, group);
}

void mark_varying_words(const SiblingSet& set) {
  const auto key_of = [&](Row row) { return set.tail(row).hash ^ set.payloads[row]; };
  std::vector<Sibling*> instances;
  for_each_likeness(set, key_of, [&](std::uint64_t key, const std::vector<Sibling*>& group) {
    if (group.size() < kAFew) return;
    const Row example =
        *std::ranges::find_if(group[0]->rows, [&](Row row) { return key_of(row) == key; });
    if (are_instances(set, set.tail(example), group))
      instances.insert(instances.end(), group.begin(), group.end());
  });
  mark(instances);
}

}  // namespace

void mark_varying(const SiblingSet& set) {
  mark_varying_ids(set);
  if (count_varying(set) == set.siblings.size()) return;
  if (set.is_past_root) {
    // A root has one template, so whatever differs after it is a property.
    for_each_likeness(
        set, [&](Row row) { return std::uint64_t{set.grid.depth(row)}; },
        [](std::uint64_t, const std::vector<Sibling*>& group) {
          if (group.size() > 1) mark(group);
        });
  } else {
    mark_varying_words(set);
  }
  if (set.siblings.size() - count_varying(set) <= kMostNames) return;
  for (Sibling& sibling : set.siblings) sibling.varies = true;
}

}  // namespace switchyard::discovery
