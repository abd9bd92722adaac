#include "control/views/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "control/common/encodings.h"
#include "control/rules/documents.h"

namespace switchyard {
namespace {

// Of "expected THIS, but found that". A message of another form is given whole.
Bytes expected_in(Bytes message) {
  constexpr Bytes kExpected = "expected ";
  if (const std::size_t at = message.find(kExpected); at != Bytes::npos)
    message.remove_prefix(at + kExpected.size());
  return message.substr(0, message.find(", but found "));
}

// `skipped` bytes at the start of the field were not given to the compiler.
[[noreturn]] void refuse_text(const Field& body, const char* name, const views::SpecError& error,
                              std::size_t skipped) {
  const std::size_t column = skipped + error.column;
  const Bytes before = Bytes(body.at(name).text()).substr(0, column - 1);
  std::string message = error.message;
  if (const auto breaks = std::count(before.begin(), before.end(), '\n'); breaks != 0)
    message += fmt::format(" (line {}, column {})", breaks + 1, before.size() - before.rfind('\n'));
  Refusal refusal(Status::invalid, message, body.path_to(name), column);
  refusal.expected = expected_in(error.message);
  throw refusal;
}

}  // namespace

ViewDefinition compile_view(const Field& body, std::size_t readers) {
  constexpr Bytes kSmart = "$smart/";
  ViewDefinition view{.spec = body.at("spec").short_text()};
  Bytes within;
  if (const auto given = body.find("within")) {
    within = view.within.emplace(given->short_text());
    if (within.starts_with(kSmart)) within.remove_prefix(kSmart.size());
    // To the compiler that means no filter, and a script's unset variable must not lift the guard.
    if (within.empty()) given->refuse("it is empty; give a filter, or leave it out");
    given->check_spaces(given->text().size() - within.size());
  }
  views::View::Compiled compiled = views::View::compile(view.spec, within, readers);
  if (const auto* const error = std::get_if<views::SpecError>(&compiled)) {
    if (error->field == views::SpecError::Input::spec) refuse_text(body, "spec", *error, 0);
    refuse_text(body, "within", *error, view.within.value_or("").size() - within.size());
  }
  view.compiled = std::get<0>(std::move(compiled));
  return view;
}

ViewDefinition read_view(const std::string& name, const Field& body, std::size_t readers) {
  body.allow_only({"name", "spec", "within", "rank", "sources", "published", "removed", "topics",
                   "waiting", "skipped", "warning"});
  check_name(name, body.path_to("name"));
  check_echoed(body, "name", name);
  ViewDefinition view = compile_view(body, readers);
  view.name = name;
  return view;
}

std::optional<std::vector<ViewDefinition>> read_views(const Json& rules, std::size_t readers) {
  const std::optional<Field> section = Field(rules).find("views");
  if (!section) return std::nullopt;
  if (section->value().as<Json::Array>() == nullptr)
    section->refuse("it must be an array of {name, spec, within}, in the order of precedence");
  std::vector<ViewDefinition> all;
  std::set<Bytes> names;
  for (const Field& item : section->items(kMostViews)) {
    const std::string& name = item.at("name").text();
    if (!names.insert(name).second) item.at("name").refuse(in_quotes(name) + " is given twice");
    all.push_back(read_view(name, item, readers));
  }
  return all;
}

}  // namespace switchyard
