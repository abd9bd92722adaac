#include "control/discovery/fold.h"

#include <algorithm>
#include <numeric>

#include "control/discovery/siblings.h"
#include "control/discovery/summary.h"

namespace switchyard::discovery {
namespace {

std::uint64_t chained(std::uint64_t hash, std::uint64_t next) {
  const std::uint64_t product = (hash ^ next) * 0x9E3779B97F4A7C15;
  return product ^ product >> 29;
}

// Splits the rows level by level, from the left. Siblings that vary go on together.
class Folder {
 public:
  explicit Folder(const Grid& grid)
      : grid_(grid), rows_(grid.rows()), tails_(grid.cells()), is_variable_(grid.cells()) {
    std::iota(rows_.begin(), rows_.end(), 0);
    for (const Row row : rows_) payloads_.push_back(form_of_payload(grid.sample(row).payload));
  }

  // Siblings are compared by their tails, whose variables are known only from an earlier pass. The
  // families point into this, and last until the next.
  std::vector<Family> pass() {
    for (const Row row : rows_) describe_tails(row);
    std::vector<Family> families;
    split(rows_, false, families);
    for (const Family& family : families) {
      for (const Row row : family.rows) {
        for (std::size_t level = 0; level < family.varies.size(); ++level)
          is_variable_[grid_.cell(row, level)] = family.varies[level] ? 1 : 0;
      }
    }
    return families;
  }

 private:
  void describe_tails(Row row) {
    Tail tail;
    for (std::size_t level = grid_.depth(row); level-- > 0;) {
      const std::size_t cell = grid_.cell(row, level);
      const Grid::Value& value = grid_.value(row, level);
      tails_[cell] = tail;
      const bool is_literal = is_variable_[cell] == 0 && !value.is_numbered();
      tail.hash = chained(tail.hash, is_literal ? grid_.id(row, level) + 2 : 1);
      tail.has_literal |= is_literal;
      tail.has_verb |= is_literal && value.form == Form::verb;
      tail.has_version |= is_literal && ends_root(value, level);
    }
  }

  // Sorts the rows, so that each value's are together.
  std::vector<Sibling> siblings_of(std::span<Row> rows, std::size_t level) const {
    const auto id_of = [&](Row row) { return grid_.id(row, level); };
    if (!std::ranges::is_sorted(rows, {}, id_of)) {
      std::vector<std::uint64_t> keys;
      keys.reserve(rows.size());
      for (const Row row : rows) keys.push_back(std::uint64_t{id_of(row)} << 32 | row);
      std::sort(keys.begin(), keys.end());
      for (std::size_t at = 0; at < rows.size(); ++at) rows[at] = static_cast<Row>(keys[at]);
    }
    std::vector<Sibling> siblings;
    for (std::size_t start = 0, end = 1; end <= rows.size(); ++end) {
      if (end < rows.size() && id_of(rows[end]) == id_of(rows[start])) continue;
      siblings.push_back({id_of(rows[start]), rows.subspan(start, end - start)});
      start = end;
    }
    return siblings;
  }

  // A sampled topic has at most 256 bytes, which bounds the recursion.
  void split(std::span<Row> rows, bool is_past_root, std::vector<Family>& families) {
    const std::size_t level = varies_.size();
    const auto goes_on = std::partition(rows.begin(), rows.end(),
                                        [&](Row row) { return grid_.depth(row) == level; });
    if (goes_on != rows.begin()) families.push_back({varies_, {rows.begin(), goes_on}});
    rows = {goes_on, rows.end()};
    if (rows.empty()) return;

    std::vector<Sibling> siblings = siblings_of(rows, level);
    mark_varying({grid_, tails_, payloads_, level, is_past_root, siblings});
    const std::span<Row> merged = gather_varying(siblings, rows);
    varies_.push_back(false);
    for (const Sibling& name : siblings)
      split(name.rows, is_past_root || ends_root(grid_.value(name.id), level), families);
    varies_.back() = true;
    split(merged, is_past_root, families);
    varies_.pop_back();
  }

  // Moves the rows of those that vary to the end of `rows`, and leaves only the others as siblings.
  static std::span<Row> gather_varying(std::vector<Sibling>& siblings, std::span<Row> rows) {
    std::vector<Row> varying;
    std::size_t kept = 0;
    for (Sibling& sibling : siblings) {
      if (sibling.varies) {
        varying.insert(varying.end(), sibling.rows.begin(), sibling.rows.end());
        continue;
      }
      const std::span<Row> place = rows.subspan(kept, sibling.rows.size());
      if (!varying.empty()) std::ranges::copy(sibling.rows, place.begin());
      sibling.rows = place;
      kept += place.size();
    }
    std::erase_if(siblings, [](const Sibling& sibling) { return sibling.varies; });
    std::ranges::copy(varying, rows.subspan(kept).begin());
    return rows.subspan(kept);
  }

  const Grid& grid_;
  std::vector<Row> rows_;
  std::vector<std::uint64_t> payloads_;
  std::vector<Tail> tails_;
  std::vector<std::uint8_t> is_variable_;  // For each cell.
  std::vector<bool> varies_;               // For each level of the prefix that is being split.
};

}  // namespace

std::vector<Discovered> fold(std::span<const catalog::SampledTopic> samples) {
  const Grid grid(samples);
  Folder folder(grid);
  folder.pass();
  std::vector<Discovered> templates;
  for (const Family& family : folder.pass()) templates.push_back(summarize(grid, family));
  std::ranges::sort(templates, {}, &Discovered::filter);
  return templates;
}

}  // namespace switchyard::discovery
