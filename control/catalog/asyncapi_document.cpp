#include "control/catalog/asyncapi_document.h"

#include <fmt/core.h>

#include <charconv>

#include "control/catalog/documents.h"
#include "control/catalog/trees.h"
#include "control/catalog/yaml.h"
#include "control/rules/encodings.h"

namespace switchyard {
namespace {

constexpr std::size_t kLongestChainOfReferences = 32;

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

AsyncApiDocument::AsyncApiDocument(Bytes text) : root_(parse_yaml_or_json(text)) {
  const Json* const given = member_of(root_, "asyncapi");
  if (given == nullptr)
    throw Refusal(Status::invalid, "this is not AsyncAPI: it has no \"asyncapi\" with a version");
  const std::string version = given->as<std::string>() ? *given->as<std::string>() : given->dump();
  const std::string major = version.substr(0, version.find('.'));
  if (major != "2" && major != "3") {
    throw Refusal(Status::invalid, in_quotes(version) + " is not read; versions 2 and 3 are",
                  "asyncapi");
  }
  is_version_2_ = major == "2";
}

std::vector<AsyncApiDocument::Channel> AsyncApiDocument::channels() {
  std::vector<Channel> all;
  const std::optional<Field> section = root().find("channels");
  if (!section) return all;
  if (section->members().size() > kMostEvents)
    section->refuse(fmt::format("there are over {}", kMostEvents));
  for (const Json::Member& member : section->members()) {
    Channel& channel = all.emplace_back(Channel{member.name, {}, section->member(member)});
    if (is_version_2_) {
      channel.address = member.name;
    } else if (const auto address = resolve(channel.body).find("address")) {
      channel.address = address->text();
    }
  }
  return all;
}

std::string AsyncApiDocument::pointer_in(const Field& reference) {
  Bytes rest = reference.text();
  if (!rest.starts_with('#')) {
    reference.refuse(in_quotes(rest) +
                     " is in another file, and nothing is fetched; bundle the files into one");
  }
  std::string pointer;
  for (rest.remove_prefix(1); !rest.empty();) {
    const auto byte =
        rest[0] == '%' && rest.size() >= 3 ? from_hex(rest.substr(1, 2)) : std::nullopt;
    pointer += byte ? (*byte)[0] : rest[0];
    rest.remove_prefix(byte ? 3 : 1);
  }
  if (!pointer.empty() && pointer[0] != '/')
    reference.refuse(in_quotes(reference.text()) + " is not a JSON Pointer, as #/a/b is");
  return pointer;
}

std::optional<Field> AsyncApiDocument::child(const Field& parent, const std::string& name) {
  if (const auto* const items = parent.value().as<Json::Array>()) {
    std::size_t at = 0;
    const auto [end, failure] = std::from_chars(name.data(), name.data() + name.size(), at);
    if (failure != std::errc{} || *end != '\0' || at >= items->size()) return std::nullopt;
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

std::optional<Field> AsyncApiDocument::find(Field from, Bytes pointer) {
  while (!pointer.empty()) {
    const Bytes step = pointer.substr(1, pointer.find('/', 1) - 1);
    std::optional<Field> next = child(from, name_in_step(step));
    if (!next) return std::nullopt;
    from = std::move(*next);
    pointer.remove_prefix(1 + step.size());
  }
  return from;
}

Field AsyncApiDocument::resolve(Field value) {
  for (std::size_t followed = 0; member_of(value.value(), "$ref") != nullptr; ++followed) {
    const Field reference = value.at("$ref");
    if (followed == kLongestChainOfReferences)
      reference.refuse(fmt::format("it leads in a circle, or through over {} others", followed));
    std::optional<Field> target = find(root(), pointer_in(reference));
    if (!target) reference.refuse("the document has nothing at " + in_quotes(reference.text()));
    value = std::move(*target);
  }
  return value;
}

bool looks_like_asyncapi(Bytes text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start != Bytes::npos && text[start] == '{' && text.find("\"asyncapi\"") != Bytes::npos)
    return true;
  for (std::size_t at = 0; at < text.size(); at = std::min(text.find('\n', at), text.size()) + 1) {
    for (const Bytes key : {"asyncapi:", "asyncapi :", "\"asyncapi\":", "'asyncapi':"}) {
      if (text.substr(at).starts_with(key)) return true;
    }
  }
  return false;
}

std::vector<std::string> asyncapi_addresses(Bytes text) {
  std::vector<std::string> addresses;
  for (AsyncApiDocument::Channel& channel : AsyncApiDocument(text).channels()) {
    if (channel.address) addresses.push_back(std::move(*channel.address));
  }
  return addresses;
}

}  // namespace switchyard
