#include "control/catalog/trees.h"

#include <algorithm>

namespace switchyard {
namespace {

Json with_members_sorted(const Json& value) {
  if (const auto* const items = value.as<Json::Array>()) {
    Json::Array sorted;
    for (const Json& item : *items) sorted.push_back(with_members_sorted(item));
    return sorted;
  }
  const auto* const members = value.as<Json::Object>();
  if (members == nullptr) return value;
  Json::Object sorted;
  for (const auto& [name, member] : *members) sorted.push_back({name, with_members_sorted(member)});
  std::sort(sorted.begin(), sorted.end(),
            [](const auto& left, const auto& right) { return left.name < right.name; });
  return sorted;
}

}  // namespace

std::size_t depth_of(const Json& value) {
  std::size_t deepest = 0;
  if (const auto* const items = value.as<Json::Array>()) {
    for (const Json& item : *items) deepest = std::max(deepest, depth_of(item));
  } else if (const auto* const members = value.as<Json::Object>()) {
    for (const Json::Member& member : *members) deepest = std::max(deepest, depth_of(member.value));
  } else {
    return 0;
  }
  return deepest + 1;
}

std::string sorted_text(const Json& value) { return with_members_sorted(value).dump(); }

const Json* member_of(const Json& value, std::string_view name) {
  if (const auto* const members = value.as<Json::Object>()) {
    for (const Json::Member& member : *members) {
      if (member.name == name) return &member.value;
    }
  }
  return nullptr;
}

const std::string* text_in(const Json& value, std::string_view name) {
  const Json* const member = member_of(value, name);
  return member != nullptr ? member->as<std::string>() : nullptr;
}

}  // namespace switchyard
