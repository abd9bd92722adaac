#include "control/catalog/asyncapi_document.h"

#include <fmt/core.h>

#include "control/catalog/documents.h"
#include "control/catalog/yaml.h"
#include "control/common/encodings.h"

namespace switchyard {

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
    } else if (const auto address = references_.resolve(channel.body).find("address")) {
      channel.address = address->text();
    }
  }
  return all;
}

bool looks_like_asyncapi(Bytes text) {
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
