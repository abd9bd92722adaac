#include "control/remote/answers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "control/common/field.h"
#include "control/remote/table.h"

namespace switchyard::remote {
namespace {

constexpr std::size_t kMostNamesShown = 20;

const Json::Array& array_at(const Json& value, std::string_view name) {
  const Field field = Field(value).at(name);
  if (field.value().as<Json::Array>() == nullptr) field.refuse("it must be an array");
  return *field.value().as<Json::Array>();
}

std::map<std::string, const Json*> members_by_name(const Json& value) {
  std::map<std::string, const Json*> sorted;
  for (const auto& [name, member] : Field(value).members()) sorted[name] = &member;
  return sorted;
}

std::string cell_of(const Json& value) {
  if (const auto* const text = value.as<std::string>()) return text->empty() ? "-" : *text;
  const std::string text = value.dump_sorted();
  return text == "null" || text == "[]" || text == "{}" ? "-" : text;
}

Json value_in(const Json& item, const std::string& column) {
  if (const Json* const whole = member_of(item, column)) return *whole;
  const std::size_t mark = column.find_first_of("|.");
  if (mark == std::string::npos) return {};
  const Json* const first = member_of(item, column.substr(0, mark));
  if (column[mark] == '|' && first != nullptr) return *first;
  const Json* const rest = column[mark] == '|' ? &item : first;
  return rest != nullptr ? value_in(*rest, column.substr(mark + 1)) : Json();
}

std::string table_of_items(const Json::Array& items, const std::vector<std::string>& columns) {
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
    for (const auto& member : members_by_name(first)) columns.push_back(member.first);
  } else {
    std::ranges::copy_if(
        verb.optional_columns, std::back_inserter(columns),
        [&](const std::string& name) { return member_of(first, name) != nullptr; });
  }
  return columns;
}

double number_of(const Json& value) {
  const auto* const number = value.as<double>();
  return number != nullptr ? *number : static_cast<double>(Field(value).number(0, INT64_MAX));
}

// The bound of the bucket that holds this share of the counts. The last bucket has none.
std::string quantile_of(const Json::Array& counts, const Json::Array& bounds, double share) {
  double total = 0;
  for (const Json& count : counts) total += number_of(count);
  if (total == 0) return "-";
  double seen = 0;
  for (std::size_t index = 0; index < bounds.size(); ++index) {
    seen += number_of(counts.at(index));
    if (seen >= share * total) return fmt::format("under {:.0f}us", number_of(bounds[index]) * 1e6);
  }
  return "over the last bound";
}

void add_latency(const Json& latency, std::vector<Row>& rows) {
  const Json::Array& bounds = array_at(latency, "bounds_seconds");
  for (const std::string name : {"commit", "turn"}) {
    rows.push_back(
        {"latency." + name + ".median", quantile_of(array_at(latency, name), bounds, 0.5)});
    rows.push_back(
        {"latency." + name + ".p99", quantile_of(array_at(latency, name), bounds, 0.99)});
  }
}

// A row for each value, by its path. An array of objects becomes a table below them, and a schema
// stays in one piece.
void add_fields(const Verb& verb, const std::string& path, const Json& value,
                std::vector<Row>& rows, std::string& tables) {
  const auto* const items = value.as<Json::Array>();
  const auto* const members = value.as<Json::Object>();
  if (((items == nullptr || items->empty()) && (members == nullptr || members->empty())) ||
      path == "schema") {
    rows.push_back({path, cell_of(value)});
  } else if (path == "latency") {
    add_latency(value, rows);
  } else if (members != nullptr) {
    for (const auto& [name, member] : members_by_name(value))
      add_fields(verb, (path.empty() ? "" : path + '.').append(name), *member, rows, tables);
  } else if (items->front().as<Json::Object>() != nullptr) {
    tables += '\n' + table_of_items(*items, columns_of(verb, items->front()));
  } else {
    const std::size_t shown = std::min(items->size(), kMostNamesShown);
    for (std::size_t index = 0; index < shown; ++index)
      rows.push_back({index == 0 ? path : "", cell_of((*items)[index])});
    if (shown < items->size())
      rows.push_back({"", fmt::format("(and {} more: see --json)", items->size() - shown)});
  }
}

}  // namespace

std::string show(const Verb& verb, const Json& answer, bool wants_json) {
  if (answer.is_null()) return wants_json ? "{}\n" : "";
  if (wants_json || verb.output == Verb::Output::json) return answer.dump_sorted(2) + '\n';
  if (verb.output == Verb::Output::list || verb.output == Verb::Output::items)
    return table_of_items(array_at(answer, "items"), verb.columns);
  std::vector<Row> rows;
  std::string tables;
  add_fields(verb, "", answer, rows, tables);
  return format_table(std::move(rows)) + tables;
}

}  // namespace switchyard::remote
