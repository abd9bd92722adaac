#include "control/store/entries.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/common/encodings.h"

namespace switchyard {

Result<> read_entries(Store& store, std::string_view kind, const EntryReader& take) {
  return store.read(kind, [&](std::string_view name, std::string_view text) {
    try {
      take(std::string(name), Field::stored(Json::parse(text)));
    } catch (const Refusal& refusal) {
      throw std::runtime_error(fmt::format("the {} {}: {}", kind, in_quotes(name), refusal.what()));
    }
  });
}

void StoredEntries::read(std::string_view kind, const EntryReader& take) {
  if (store != nullptr && outcome) outcome = read_entries(*store, kind, take);
  for (const Store::Write& write : writes) {
    if (write.kind == kind && write.value)
      take(write.name, Field::stored(Json::parse(*write.value)));
  }
}

bool touches(std::span<const Store::Write> writes, std::initializer_list<std::string_view> kinds) {
  return std::ranges::any_of(writes, [&](const Store::Write& write) {
    return std::ranges::count(kinds, write.kind) != 0;
  });
}

void ChangedNames::count_into(std::vector<std::string>& parts, const char* noun) const {
  for (const auto& [verb, size] :
       {std::pair("added", added.size()), std::pair("changed", changed.size()),
        std::pair("removed", removed.size())}) {
    if (size != 0)
      parts.push_back(fmt::format("{} {} {}{}", verb, size, noun, size > 1 ? "s" : ""));
  }
}

void ChangedNames::write_into(std::vector<Store::Write>& writes, std::string_view kind,
                              const std::function<Json(const std::string& name)>& entry_of) const {
  for (const auto* const names : {&added, &changed}) {
    for (const std::string& name : *names) writes.push_back({kind, name, entry_of(name).dump()});
  }
  for (const std::string& name : removed) writes.push_back({kind, name, std::nullopt});
}

}  // namespace switchyard
