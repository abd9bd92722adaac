#include "control/remote/answers.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "control/remote/table.h"

namespace switchyard::remote {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostNamesShown = 20;

std::string cell_of(const Json& value) {
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  return value.empty() || text.empty() ? "-" : text;
}

Json value_in(const Json& item, const std::string& column) {
  const std::size_t mark = column.find_first_of("|.");
  const std::string first = column.substr(0, mark);
  if (mark == std::string::npos || item.contains(column)) return item.value(column, Json());
  if (column[mark] == '.') return value_in(item.at(first), column.substr(mark + 1));
  return value_in(item, item.contains(first) ? first : column.substr(mark + 1));
}

std::string table_of_items(const Json& items, const std::vector<std::string>& columns) {
  std::vector<Row> rows(1);
  for (std::string heading : columns) {
    heading.resize(std::min(heading.find('|'), heading.size()));
    heading.erase(0, heading.rfind('.') + 1);
    for (char& letter : heading) letter = static_cast<char>(std::toupper(letter));
    rows[0].push_back(std::move(heading));
  }
  for (const Json& item : items) {
    Row& row = rows.emplace_back();
    for (const std::string& column : columns) row.push_back(cell_of(value_in(item, column)));
  }
  return format_table(std::move(rows));
}

// The verb's, or else every member of the first item.
std::vector<std::string> columns_of(const Verb& verb, const Json& first) {
  std::vector<std::string> columns = verb.columns;
  if (columns.empty()) {
    for (const auto& member : first.items()) columns.push_back(member.key());
  } else {
    std::ranges::copy_if(verb.optional_columns, std::back_inserter(columns),
                         [&](const std::string& name) { return first.contains(name); });
  }
  return columns;
}

// The bound of the bucket that holds this share of the counts. The last bucket has none.
std::string quantile_of(const Json& counts, const Json& bounds, double share) {
  double total = 0;
  for (const Json& count : counts) total += count.get<double>();
  if (total == 0) return "-";
  double seen = 0;
  for (std::size_t index = 0; index < bounds.size(); ++index) {
    seen += counts.at(index).get<double>();
    if (seen >= share * total)
      return fmt::format("under {:.0f}us", bounds[index].get<double>() * 1e6);
  }
  return "over the last bound";
}

void add_latency(const Json& latency, std::vector<Row>& rows) {
  const Json& bounds = latency.at("bounds_seconds");
  for (const std::string name : {"commit", "turn"}) {
    rows.push_back({"latency." + name + ".median", quantile_of(latency.at(name), bounds, 0.5)});
    rows.push_back({"latency." + name + ".p99", quantile_of(latency.at(name), bounds, 0.99)});
  }
}

// A row for each value, by its path. An array of objects becomes a table below them, and a schema
// stays in one piece.
void add_fields(const Verb& verb, const std::string& path, const Json& value,
                std::vector<Row>& rows, std::string& tables) {
  if (value.empty() || value.is_primitive() || path == "schema") {
    rows.push_back({path, cell_of(value)});
  } else if (path == "latency") {
    add_latency(value, rows);
  } else if (value.is_object()) {
    for (const auto& [name, member] : value.items())
      add_fields(verb, (path.empty() ? "" : path + '.').append(name), member, rows, tables);
  } else if (value[0].is_object()) {
    tables += '\n' + table_of_items(value, columns_of(verb, value[0]));
  } else {
    const std::size_t shown = std::min(value.size(), kMostNamesShown);
    for (std::size_t index = 0; index < shown; ++index)
      rows.push_back({index == 0 ? path : "", cell_of(value[index])});
    if (shown < value.size())
      rows.push_back({"", fmt::format("(and {} more: see --json)", value.size() - shown)});
  }
}

}  // namespace

std::string show(const Verb& verb, const Json& answer, bool wants_json) {
  if (answer.is_null()) return wants_json ? "{}\n" : "";
  if (wants_json || verb.output == Verb::Output::json) return answer.dump(2) + '\n';
  if (verb.output == Verb::Output::list || verb.output == Verb::Output::items)
    return table_of_items(answer.at("items"), verb.columns);
  std::vector<Row> rows;
  std::string tables;
  add_fields(verb, "", answer, rows, tables);
  return format_table(std::move(rows)) + tables;
}

}  // namespace switchyard::remote
