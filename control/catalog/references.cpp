#include "control/catalog/references.h"

#include <fmt/core.h>

#include "control/common/encodings.h"
#include "control/common/text.h"

namespace switchyard {
namespace {

constexpr std::size_t kLongestChainOfReferences = 32;

std::string without_percents(Bytes text) {
  std::string plain;
  while (!text.empty()) {
    const auto byte =
        text[0] == '%' && text.size() >= 3 ? from_hex(text.substr(1, 2)) : std::nullopt;
    plain += byte ? (*byte)[0] : text[0];
    text.remove_prefix(byte ? 3 : 1);
  }
  return plain;
}

std::string name_in_step(Bytes step) {
  std::string name;
  for (; !step.empty(); step.remove_prefix(1)) {
    const bool is_escape = step.starts_with("~0") || step.starts_with("~1");
    if (is_escape) step.remove_prefix(1);
    name += !is_escape ? step[0] : step[0] == '0' ? '~' : '/';
  }
  return name;
}

}  // namespace

std::optional<Field> DocumentReferences::child(const Field& parent, const std::string& name) {
  if (const auto* const items = parent.value().as<Json::Array>()) {
    const std::size_t at = parse_number(name).value_or(SIZE_MAX);
    if (at >= items->size()) return std::nullopt;
    return Field((*items)[at], fmt::format("{}[{}]", parent.path(), at));
  }
  if (parent.value().as<Json::Object>() == nullptr) return std::nullopt;
  auto& index = indexes_[&parent.value()];
  if (index.empty()) {
    for (const Json::Member& member : parent.members()) index.emplace(member.name, &member);
  }
  const auto found = index.find(name);
  return found != index.end() ? std::optional(parent.member(*found->second)) : std::nullopt;
}

std::optional<Field> DocumentReferences::find(Field from, Bytes reference) {
  const std::string decoded = without_percents(reference);
  if (decoded != "#" && !decoded.starts_with("#/")) return std::nullopt;
  for (Bytes rest = Bytes(decoded).substr(1); !rest.empty();) {
    const Bytes step = rest.substr(1, rest.find('/', 1) - 1);
    std::optional<Field> next = child(from, name_in_step(step));
    if (!next) return std::nullopt;
    from = std::move(*next);
    rest.remove_prefix(1 + step.size());
  }
  return from;
}

Field DocumentReferences::follow(const Field& reference) {
  const std::string& text = reference.text();
  if (std::optional<Field> target = find(top(), text)) return std::move(*target);
  if (text.starts_with('#')) reference.refuse("the document has nothing at " + in_quotes(text));
  reference.refuse(in_quotes(text) +
                   " is in another file, and nothing is fetched; bundle the files into one");
}

Field DocumentReferences::resolve(Field value) {
  for (std::size_t followed = 0; member_of(value.value(), "$ref") != nullptr; ++followed) {
    const Field reference = value.at("$ref");
    if (followed == kLongestChainOfReferences)
      reference.refuse(fmt::format("it leads in a circle, or through over {} others", followed));
    value = follow(reference);
  }
  return value;
}

}  // namespace switchyard
