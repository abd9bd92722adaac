#include "control/links/config/definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "control/rules/documents.h"
#include "control/streams/quantities.h"
#include "dataplane/mqtt/text.h"

namespace switchyard::links {
namespace {

constexpr Bytes kSmart = "$smart/";
constexpr std::string_view kModeNames[] = {"mesh", "bridge"};
constexpr std::string_view kVersionNames[] = {"5", "3.1.1"};

// Returns whether the URL asks for TLS. No error quotes the URL, which may hold a password.
bool read_url(const Field& field, Link& link) {
  constexpr std::size_t kLongestUrl = 300;
  link.url = field.text();
  Bytes rest = link.url;
  const bool is_secure = rest.starts_with("mqtts://");
  if (!is_secure && !rest.starts_with("mqtt://"))
    field.refuse("it must start with mqtt:// or mqtts://");
  if (rest.find('@') != Bytes::npos)
    field.refuse("give the user in username and password, and not in the URL");
  rest.remove_prefix(rest.find("//") + 2);
  if (rest.ends_with('/')) rest.remove_suffix(1);
  std::string address(rest);
  if (rest.ends_with(']') || rest.find(':') == Bytes::npos)
    address += is_secure ? ":8883" : ":1883";
  const bool is_plain = std::ranges::all_of(address, [](unsigned char byte) {
    return std::isalnum(byte) != 0 || Bytes(".-_:[]").find(static_cast<char>(byte)) != Bytes::npos;
  });
  Result<io::Endpoint> endpoint = io::parse_endpoint(address);
  if (!is_plain || link.url.size() > kLongestUrl || !endpoint || endpoint->port == 0) {
    field.refuse(
        "it must have a host, perhaps a port from 1 to 65535, and no path: "
        "mqtts://oslo.example:8883 or mqtt://[::1]");
  }
  link.endpoint = *endpoint;
  return is_secure;
}

std::string compile_filter(const Field& field) {
  Bytes text = field.short_text();
  const std::size_t skipped = text.starts_with(kSmart) ? kSmart.size() : 0;
  text.remove_prefix(skipped);
  if (text.size() > FilterLists::kLongestFilter)
    field.refuse(fmt::format("it is longer than {} bytes", FilterLists::kLongestFilter));
  matcher::Filter filter;
  if (const auto error = filter.parse(text, matcher::Dialect::smart))
    field.refuse(error->message, skipped + error->column);
  if (filter.is_exception()) field.refuse("put an exception in deny, without its '!'", skipped + 1);
  const Bytes key = filter.key().bytes;
  if (key.starts_with('$'))
    field.refuse("topics that start with $ never cross a link", skipped + 1);
  if (!is_valid_key(key)) field.refuse("it can match no topic");
  return std::string(key);
}

FilterLists read_lists(const std::optional<Field>& section) {
  FilterLists lists;
  if (!section) return lists;
  section->allow_only({"allow", "deny"});
  const auto read = [&](const char* name, auto& texts, auto& keys) {
    const std::optional<Field> list = section->find(name);
    if (!list) return;
    for (const Field& item : list->items(FilterLists::kMostFilters)) {
      keys.push_back(compile_filter(item));
      texts.push_back(item.text());
      // A stored denial with a stray space also denies what it would without the space.
      const auto meant = item.check_spaces(item.text().starts_with(kSmart) ? kSmart.size() : 0);
      if (matcher::Filter filter;
          meant && &texts == &lists.deny && !filter.parse(*meant, matcher::Dialect::smart))
        keys.emplace_back(filter.key().bytes);
    }
  };
  read("allow", lists.allow, lists.compiled.allow);
  read("deny", lists.deny, lists.compiled.deny);
  return lists;
}

Json describe_lists(const FilterLists& lists) {
  return Json::Object{{"allow", Json::Array(lists.allow.begin(), lists.allow.end())},
                      {"deny", Json::Array(lists.deny.begin(), lists.deny.end())}};
}

std::optional<std::string> read_text(const Field& body, const char* name) {
  const std::optional<Field> field = body.find(name);
  if (!field) return std::nullopt;
  if (field->short_text().empty()) field->refuse("it is empty; give some text, or leave it out");
  return field->text();
}

// A new URL needs the password again, or whoever may change the URL could steal it.
void read_login(const Field& body, Link& link, const Link* before) {
  link.username = read_text(body, "username");
  link.password = read_text(body, "password");
  if (link.password && !link.username) body.at("password").refuse("it needs a username");
  if (link.password || !link.username || before == nullptr || !before->password) return;
  if (link.url != before->url || link.username != before->username) {
    throw Refusal(Status::invalid, "give it again, since the url or the username has changed",
                  body.path_to("password"));
  }
  link.password = before->password;
}

void read_tls(const Field& body, Link& link, const Link* before, bool is_secure) {
  for (const char* const name : {"ca", "certificate", "key"}) {
    if (!is_secure && body.find(name)) body.at(name).refuse("it needs a URL with mqtts://");
  }
  if (!is_secure) return;
  link.ca = read_text(body, "ca");
  link.certificate = read_text(body, "certificate");
  link.key = read_text(body, "key");
  if (link.key && !link.certificate) body.at("key").refuse("it needs a certificate");
  if (!link.key && before != nullptr && link.certificate == before->certificate)
    link.key = before->key;
  link.tls = make_tls_client(body, link.ca.value_or(""), link.certificate.value_or(""),
                             link.key.value_or(""));
}

}  // namespace

Link read_link(const std::string& name, const Field& body, const Link* before) {
  body.allow_only({"name", "url", "mode", "username", "password", "client_id", "ca", "certificate",
                   "key", "mqtt_version", "export", "import", "spool_size", "direction",
                   "has_password", "status", "warning"});
  check_name(name, body.path_to("name"));
  check_echoed(body, "name", name);
  Link link{name};
  const bool is_secure = read_url(body.at("url"), link);
  if (const auto mode = body.find("mode")) link.mode = static_cast<Mode>(mode->choice(kModeNames));
  if (const auto version = body.find("mqtt_version");
      version && version->choice(kVersionNames) != 0) {
    if (link.mode != Mode::bridge) version->refuse("only a bridge can speak MQTT 3.1.1");
    link.version = mqtt::Version::v311;
  }
  read_login(body, link, before);
  link.client_id = read_text(body, "client_id");
  read_tls(body, link, before, is_secure);
  link.exports = read_lists(body.find("export"));
  link.imports = read_lists(body.find("import"));
  if (const auto size = body.find("spool_size")) link.spool_size = read_size(*size);
  return link;
}

Json::Object Link::public_fields() const {
  return {{"url", url},
          {"mode", kModeNames[static_cast<std::size_t>(mode)]},
          {"username", username},
          {"client_id", client_id},
          {"ca", ca},
          {"certificate", certificate},
          {"mqtt_version", kVersionNames[version == mqtt::Version::v5 ? 0 : 1]},
          {"export", describe_lists(exports)},
          {"import", describe_lists(imports)},
          {"spool_size", spool_size}};
}

Json::Object Link::stored_fields() const {
  Json::Object fields = public_fields();
  fields.push_back({"password", password});
  fields.push_back({"key", key});
  return fields;
}

// The 23 letters and digits that every broker takes.
std::string Link::effective_client_id() const {
  return client_id.value_or(fmt::format("switchy{:016x}", id));
}

// The id fits JSON's signed numbers.
std::uint64_t random_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>(1, INT64_MAX)(random);
}

}  // namespace switchyard::links
