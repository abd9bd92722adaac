#include "control/common/field.h"

#include <fmt/format.h>

#include <algorithm>

#include "control/common/encodings.h"
#include "matcher/spaces.h"

namespace switchyard {

template <typename T>
const T& Field::expect(const char* description) const {
  const T* const value = value_->as<T>();
  if (value == nullptr) refuse(fmt::format("it must be {}", description));
  return *value;
}

std::string Field::path_to(std::string_view name) const {
  constexpr std::size_t kLongestPlain = 128;
  const bool is_plain = !name.empty() && name.size() <= kLongestPlain &&
                        std::all_of(name.begin(), name.end(), [](char byte) {
                          return byte > ' ' && byte < 0x7F && byte != '[';
                        });
  if (!is_plain) return path_ + '[' + in_quotes(name) + ']';
  return (path_.empty() ? "" : path_ + '.').append(name);
}

void Field::refuse(const std::string& message, std::size_t column) const {
  throw Refusal(Status::invalid, message, path_, column);
}

const Json::Object& Field::members() const { return expect<Json::Object>("an object"); }

void Field::allow_only(std::initializer_list<std::string_view> names) const {
  for (const Json::Member& given : members()) {
    if (std::find(names.begin(), names.end(), given.name) == names.end())
      member(given).refuse(fmt::format("unknown field; there are {}", fmt::join(names, ", ")));
  }
}

std::optional<Field> Field::find(std::string_view name) const {
  for (const Json::Member& given : members()) {
    if (given.name == name && !given.value.is_null()) return member(given);
  }
  return std::nullopt;
}

Field Field::at(std::string_view name) const {
  std::optional<Field> field = find(name);
  if (!field) throw Refusal(Status::invalid, "it is required", path_to(name));
  return std::move(*field);
}

std::vector<Field> Field::items(std::size_t most) const {
  const auto& values = expect<Json::Array>("an array");
  if (values.size() > most) refuse(fmt::format("it has over {} items", most));
  std::vector<Field> fields;
  fields.reserve(values.size());
  for (const Json& value : values)
    fields.push_back(part(value, fmt::format("{}[{}]", path_, fields.size())));
  return fields;
}

const std::string& Field::text() const { return expect<std::string>("a string"); }

const std::string& Field::short_text() const {
  const std::string& value = text();
  if (value.size() > UINT16_MAX) refuse("it is longer than 65,535 bytes");
  if (const std::size_t nul = value.find('\0'); nul != std::string::npos)
    refuse("it holds a NUL", nul + 1);
  return value;
}

std::optional<std::string> Field::check_spaces(std::size_t skipped) const {
  const std::string_view filter = std::string_view(text()).substr(skipped);
  const std::optional<matcher::FilterError> stray = matcher::find_stray_space(filter);
  if (!stray) return std::nullopt;
  if (!is_stored_) refuse(stray->message, skipped + stray->column);
  return matcher::without_stray_spaces(filter);
}

bool Field::flag() const { return expect<bool>("true or false"); }

std::uint64_t Field::number(std::uint64_t least, std::uint64_t most) const {
  const auto* const given = value_->as<std::int64_t>();
  if (given == nullptr || std::cmp_less(*given, least) || std::cmp_greater(*given, most)) {
    refuse(fmt::format("it must be a whole number from {} to {}{}", least, most,
                       value_->as<std::string>() != nullptr ? ", and not a string" : ""));
  }
  return *given;
}

std::size_t Field::choice(std::span<const std::string_view> names) const {
  const auto found = std::find(names.begin(), names.end(), text());
  if (found == names.end())
    refuse(fmt::format("{} is not one of {}", in_quotes(text()), fmt::join(names, ", ")));
  return found - names.begin();
}

}  // namespace switchyard
