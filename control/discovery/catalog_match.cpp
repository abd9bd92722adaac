#include "control/discovery/catalog_match.h"

#include <fmt/core.h>

#include "control/common/encodings.h"
#include "control/discovery/adoption.h"
#include "control/lint/words.h"

namespace switchyard::discovery {

CatalogMatch match_catalog(const Discovered& found, const EventSnapshot& snapshot) {
  const EventSnapshot::Entry* const owner = snapshot.owner_of(found.text);
  if (owner != nullptr && has_shape(found.text, owner->topic().text()))
    return {.event = owner->name};
  Result<catalog::Template> compiled = catalog::Template::compile(found.text, {}, 1);
  if (!compiled) {
    const std::string& message = compiled.error().message;
    return {.obstacle = message.substr(message.find(": ") + 2)};
  }
  if (compiled->variables().size() != found.variables.size())
    return {.obstacle = "a level of its topics is in braces, and would be read as a variable"};
  if (const EventSnapshot::Entry* const other = snapshot.with_root(compiled->root())) {
    return {.obstacle = fmt::format("the event {} has its root, with another template",
                                    in_quotes(other->name))};
  }
  return {.suggested_name = free_name(compiled->root(), snapshot)};
}

void take_names(Discovered& found, Bytes event) {
  const lint::Texts names = split(event, '/');
  lint::Texts levels = split(found.filter, '/');
  auto variable = found.variables.begin();
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (levels[level] != "+") continue;
    levels[level] = names.at(level);
    (variable++)->name = lint::variable_in(levels[level]);
  }
  found.text = lint::join(levels, '/');
}

std::string free_name(Bytes root, const EventSnapshot& snapshot) {
  const std::string stem = name_from(root);
  std::string name = stem;
  for (std::size_t tries = 2; snapshot.entries.contains(name); ++tries)
    name = fmt::format("{}-{}", stem, tries);
  return name;
}

}  // namespace switchyard::discovery
