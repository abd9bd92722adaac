#include "dataplane/catalog/schema/references.h"

#include <fmt/core.h>

#include "dataplane/base/taking.h"

namespace switchyard::catalog::schemas {
namespace {

// RFC 3986, section 5.2, for URIs without fragments. A base may itself be relative.
std::string resolve_uri(Bytes base, Bytes uri) {
  if (uri.find(':') < uri.find('/')) return std::string(uri);
  if (uri.starts_with("//")) return std::string(base.substr(0, base.find(':') + 1)).append(uri);
  base = base.substr(0, base.find('?'));
  const std::size_t slashes = base.find("//");
  const Bytes origin = base.substr(0, slashes == Bytes::npos ? 0 : base.find('/', slashes + 2));
  base.remove_prefix(origin.size());
  std::string path(uri.starts_with('/') ? "" : base.substr(0, base.rfind('/') + 1));
  if (path.empty() && !origin.empty() && !uri.starts_with('/')) path = "/";
  for (; uri.starts_with("./") || uri.starts_with("../"); take_until(uri, "/")) {
    if (uri.starts_with("../") && path.size() > 1)
      path.resize(path.rfind('/', path.size() - 2) + 1);
  }
  return std::string(origin).append(path).append(uri);
}

std::string percent_decoded(Bytes text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text[at] == '%' && at + 2 < text.size();
    const auto meant =
        is_escape ? parse_number<unsigned char>(text.substr(at + 1, 2), 16) : std::nullopt;
    decoded += meant ? static_cast<char>(*meant) : text[at];
    if (meant) at += 2;
  }
  return decoded;
}

JsonValue child_at(JsonValue parent, Bytes token) {
  if (parent.is_array()) {
    const std::size_t index = parse_number<std::size_t>(token).value_or(SIZE_MAX);
    std::size_t effort = 0;
    return std::to_string(index) == token ? parent.element(index, effort) : JsonValue();
  }
  std::string key;
  for (std::size_t at = 0; at < token.size(); ++at) {
    const Bytes two = token.substr(at, 2);
    key += two == "~1" ? '/' : token[at];
    if (two == "~0" || two == "~1") ++at;
  }
  return member_of(parent, key);
}

JsonValue find_fragment(const RefResolver::Resource& resource, Bytes fragment) {
  if (!fragment.empty() && fragment[0] != '/') {
    const auto anchor = resource.anchors.find(fragment);
    return anchor == resource.anchors.end() ? JsonValue() : anchor->second;
  }
  JsonValue value = resource.root;
  while (value && !fragment.empty()) {
    const Bytes token = fragment.substr(1, fragment.find('/', 1) - 1);
    fragment.remove_prefix(1 + token.size());
    value = child_at(value, token);
  }
  return value;
}

}  // namespace

RefResolver::RefResolver(JsonValue root) { resources_.push_back({.root = root}); }

Result<RefResolver::Resource*> RefResolver::identify(JsonValue schema, Bytes id, Resource& outer) {
  Resource* resource = &outer;
  if (const Bytes written = take_until(id, "#"); !written.empty()) {
    std::string uri = resolve_uri(outer.uri, written);
    if (uri.size() > kLongestUri)
      return Error{fmt::format("its URI is over {} bytes", kLongestUri)};
    if (schema != outer.root) resource = &resources_.emplace_back(Resource{.root = schema});
    resource->uri = uri;
    const auto [entry, is_new] = by_uri_.emplace(std::move(uri), resource);
    if (!is_new && entry->second != nullptr && entry->second->root.raw() != schema.raw())
      entry->second = nullptr;
  }
  if (!id.empty()) resource->anchors.emplace(id, schema);
  return resource;
}

Result<RefResolver::Target> RefResolver::find(Bytes reference, Resource& from) {
  const Bytes uri = take_until(reference, "#");
  Resource* resource = &from;
  if (!uri.empty()) {
    const auto found = by_uri_.find(resolve_uri(from.uri, uri));
    if (found == by_uri_.end())
      return Error{
          "it names another document, and none is fetched; copy that into \"definitions\""};
    if (found->second == nullptr) return Error{"two subschemas have the \"$id\" that it names"};
    resource = found->second;
  }
  const std::string fragment = percent_decoded(reference);
  if (const JsonValue value = find_fragment(*resource, fragment)) return Target{value, resource};
  // AsyncAPI documents give parts an `$id` as a mere label, and still point from the top.
  if (const JsonValue value = uri.empty() ? find_fragment(top(), fragment) : JsonValue())
    return Target{value, &top()};
  return Error{"the schema has nothing at the place that it names"};
}

}  // namespace switchyard::catalog::schemas
