#include "control/config/spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "control/config/setting.h"

namespace switchyard {
namespace {

constexpr std::size_t kLongestShown = 64;

std::size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (letter != other[at - 1]);
      diagonal = row[at];
      row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
    }
  }
  return row.back();
}

std::string place_of(std::string_view table) {
  return table.empty() ? "at the top level" : "in " + header_of(table);
}

// The keys and tables that `table` may hold.
std::vector<std::string_view> names_in(std::string_view table) {
  const std::string prefix = key_in(table, "");
  std::vector<std::string_view> names;
  if (table.empty()) names.emplace_back("version");
  for (const Setting& setting : all_settings()) {
    if (!setting.key.starts_with(prefix)) continue;
    const std::string_view rest = std::string_view(setting.key).substr(prefix.size());
    names.push_back(rest.substr(0, rest.find('.')));
  }
  return names;
}

// The table of the last setting with this name, since listeners have the most.
std::optional<std::string_view> table_with(std::string_view name) {
  std::optional<std::string_view> table;
  for (const Setting& setting : all_settings()) {
    if (setting.key == name) return "";
    if (setting.key.ends_with(fmt::format(".{}", name)))
      table = std::string_view(setting.key).substr(0, setting.key.size() - name.size() - 1);
  }
  return table;
}

}  // namespace

std::string key_in(std::string_view table, std::string_view name) {
  return fmt::format("{}{}{}", table, table.empty() ? "" : ".", name);
}

bool is_table(std::string_view path) { return !path.empty() && !names_in(path).empty(); }

std::string header_of(std::string_view table) {
  return table == kListenerTable ? fmt::format("[[{}]]", table) : fmt::format("[{}]", table);
}

std::string describe_unknown(std::string_view table, std::string_view name) {
  name = name.substr(0, kLongestShown);
  std::string unknown = fmt::format("unknown key \"{}\" {}", name, place_of(table));
  if (const std::optional<std::string_view> home = table_with(name))
    return fmt::format("{}; it belongs {}", unknown, place_of(*home));
  std::string_view nearest;
  std::size_t least = std::max<std::size_t>(2, name.size() / 3) + 1;
  for (const std::string_view known : names_in(table)) {
    if (const std::size_t distance = edit_distance(name, known); distance < least) {
      least = distance;
      nearest = known;
    }
  }
  return nearest.empty() ? unknown : fmt::format("{}; did you mean \"{}\"?", unknown, nearest);
}

}  // namespace switchyard
