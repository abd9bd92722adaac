#include "control/rules/documents.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/common/encodings.h"
#include "control/rules/passwords.h"

namespace switchyard {
namespace {

using Texts = std::vector<std::string>;
using TopicRules = access::TopicRules;

constexpr std::uint32_t kDocumentVersion = 1;
constexpr std::size_t kLongestName = 128;
constexpr std::size_t kMostAttributes = 64;
constexpr std::size_t kMostPlainPasswords = 1000;  // Each takes tens of milliseconds to hash.

Texts read_texts(const std::optional<Field>& list) {
  Texts texts;
  if (!list) return texts;
  for (const Field& item : list->items(access::Profile::kMostFilters))
    texts.push_back(item.short_text());
  return texts;
}

TopicRules::Tier read_tier(const Field& body) {
  return {read_texts(body.find("allow")), read_texts(body.find("deny"))};
}

TopicRules read_topic_rules(const Field& body) {
  body.allow_only({"allow", "deny", "otherwise"});
  TopicRules rules{.first = read_tier(body)};
  if (const auto otherwise = body.find("otherwise")) {
    otherwise->allow_only({"allow", "deny", "unless_client_id_has"});
    rules.otherwise = read_tier(*otherwise);
    if (const auto characters = otherwise->find("unless_client_id_has"))
      rules.unless_client_id_has = characters->short_text();
  }
  return rules;
}

access::ProfileLimits read_limits(const Field& body) {
  body.allow_only({"publishes_per_second", "overflow"});
  access::ProfileLimits limits;
  if (const auto rate = body.find("publishes_per_second"))
    limits.publishes_per_second = rate->whole_number(UINT32_MAX);
  if (const auto overflow = body.find("overflow")) {
    std::vector<std::string_view> names;
    for (const auto& entry : kOverflowNames) names.push_back(entry.first);
    limits.overflow = kOverflowNames[overflow->choice(names)].second;
  }
  return limits;
}

std::shared_ptr<const ProfileEntry> compile(const std::string& name,
                                            const access::ProfileSource& source,
                                            const Field& body) {
  using Origin = access::Profile::Origin;
  auto compiled =
      access::Profile::compile(name, source, body.is_stored() ? Origin::stored : Origin::written);
  if (const auto* const error = std::get_if<access::RuleError>(&compiled)) {
    if (error->field.empty()) body.refuse(error->message, error->column);
    const std::string_view field = error->field;
    const std::size_t end = std::min(field.find_first_of(".["), field.size());
    throw Refusal(Status::invalid, error->message,
                  body.path_to(field.substr(0, end)).append(field.substr(end)), error->column);
  }
  return std::make_shared<ProfileEntry>(
      ProfileEntry{std::move(std::get<0>(compiled)), Json(describe(source)).dump()});
}

Json::Array array_of(const Texts& texts) { return {texts.begin(), texts.end()}; }

void add_unless_empty(Json::Object& object, const char* name, Json::Object part) {
  if (!part.empty()) object.push_back({name, std::move(part)});
}

Json::Object describe_tier(const TopicRules::Tier& tier) {
  Json::Object object;
  if (!tier.allow.empty()) object.push_back({"allow", array_of(tier.allow)});
  if (!tier.deny.empty()) object.push_back({"deny", array_of(tier.deny)});
  return object;
}

Json::Object describe_topic_rules(const TopicRules& rules) {
  Json::Object otherwise = describe_tier(rules.otherwise);
  if (!rules.unless_client_id_has.empty())
    otherwise.push_back({"unless_client_id_has", rules.unless_client_id_has});
  Json::Object object = describe_tier(rules.first);
  add_unless_empty(object, "otherwise", std::move(otherwise));
  return object;
}

void read_secret(const Field& body, UserDraft& draft) {
  const auto password = body.find("password");
  const auto hash = body.find("password_hash");
  if (password && hash) hash->refuse("give password or password_hash, not both");
  if (password) {
    draft.password = password->text();
    if (draft.password->empty() || draft.password->size() > UINT16_MAX)
      password->refuse("it must have from 1 to 65,535 bytes");
  } else if (hash) {
    if (const Result<> checked = check_password_hash(hash->text()); !checked)
      hash->refuse(checked.error().message);
    draft.user.password_hash = hash->text();
  }
}

}  // namespace

void check_name(std::string_view name, const std::string& field) {
  constexpr std::string_view kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-";
  if (name.empty() || name.size() > kLongestName || name.starts_with('.') ||
      name.find_first_not_of(kAllowed) != std::string_view::npos) {
    throw Refusal(Status::invalid,
                  "a name is 1 to 128 of A-Z a-z 0-9 . _ -, and does not start with a dot", field);
  }
}

void check_echoed(const Field& body, std::string_view field, std::string_view name) {
  if (const auto given = body.find(field); given && given->text() != name)
    given->refuse("it must be " + in_quotes(name) + ", or left out");
}

std::shared_ptr<const ProfileEntry> read_profile(const std::string& name, const Field& body) {
  body.allow_only({"name", "connect", "publish", "subscribe", "limits"});
  check_echoed(body, "name", name);
  access::ProfileSource source;
  if (const auto connect = body.find("connect")) {
    connect->allow_only({"allow", "client_id"});
    if (const auto allow = connect->find("allow")) source.addresses = read_texts(allow);
    if (const auto id = connect->find("client_id")) source.client_id = id->short_text();
  }
  if (const auto publish = body.find("publish")) source.publish = read_topic_rules(*publish);
  if (const auto subscribe = body.find("subscribe"))
    source.subscribe = read_topic_rules(*subscribe);
  if (const auto limits = body.find("limits")) source.limits = read_limits(*limits);
  return compile(name, source, body);
}

Profiles initial_profiles() {
  const Json nowhere;
  Profiles profiles;
  for (const Bytes name : {access::AclSnapshot::kDefault, access::AclSnapshot::kAnonymous}) {
    profiles.emplace(name,
                     compile(std::string(name), access::ProfileSource::initial(), Field(nowhere)));
  }
  return profiles;
}

Json::Object describe(const access::ProfileSource& source) {
  Json::Object connect;
  if (source.addresses) connect.push_back({"allow", array_of(*source.addresses)});
  if (source.client_id) connect.push_back({"client_id", source.client_id});
  Json::Object limits;
  if (source.limits.publishes_per_second != 0)
    limits.push_back({"publishes_per_second", source.limits.publishes_per_second});
  for (const auto& [name, overflow] : kOverflowNames) {
    if (source.limits.overflow == overflow) limits.push_back({"overflow", name});
  }
  Json::Object object;
  add_unless_empty(object, "connect", std::move(connect));
  add_unless_empty(object, "publish", describe_topic_rules(source.publish));
  add_unless_empty(object, "subscribe", describe_topic_rules(source.subscribe));
  add_unless_empty(object, "limits", std::move(limits));
  return object;
}

UserDraft read_user(const std::string& name, const Field& body) {
  // MQTT-3.1.3-12: no client could give any other name.
  if (name.empty() || name.size() > UINT16_MAX || !is_utf8_text(name))
    body.refuse("a user name is 1 to 65,535 bytes of UTF-8, without NUL");
  body.allow_only({"name", "password", "password_hash", "has_password", "profile", "attributes"});
  check_echoed(body, "name", name);
  UserDraft draft{.user = {.name = name}, .profile_field = body.path_to("profile")};
  read_secret(body, draft);
  if (const auto profile = body.find("profile")) draft.user.profile = profile->text();
  if (const auto attributes = body.find("attributes")) {
    if (attributes->members().size() > kMostAttributes)
      attributes->refuse(fmt::format("there are over {}", kMostAttributes));
    for (const Json::Member& attribute : attributes->members())
      draft.user.attributes.emplace(attribute.name, attributes->member(attribute).short_text());
  }
  return draft;
}

Json::Object describe(const access::User& user) {
  Json::Object attributes;
  for (const auto& [name, value] : user.attributes) attributes.push_back({name, value});
  return {{"profile", user.profile}, {"attributes", std::move(attributes)}};
}

RulesDocument read_rules(const Json& document) {
  const Field body(document);
  if (const auto version = body.find("version");
      version && version->whole_number(UINT32_MAX) != kDocumentVersion) {
    version->refuse(fmt::format("this switchyard reads version {}", kDocumentVersion));
  }
  body.allow_only({"version", "profiles", "users", "namespaces", "streams", "subscriptions",
                   "views", "events"});
  RulesDocument rules;
  if (const auto profiles = body.find("profiles")) {
    Profiles& given = rules.profiles.emplace();
    for (const Json::Member& profile : profiles->members()) {
      check_name(profile.name, profiles->path_to(profile.name));
      given[profile.name] = read_profile(profile.name, profiles->member(profile));
    }
  }
  if (const auto users = body.find("users")) {
    std::size_t plain_passwords = 0;
    std::vector<UserDraft>& drafts = rules.users.emplace();
    drafts.reserve(users->members().size());
    for (const Json::Member& user : users->members()) {
      drafts.push_back(read_user(user.name, users->member(user)));
      if (drafts.back().password && ++plain_passwords > kMostPlainPasswords) {
        users->refuse(fmt::format("over {} have a password to hash; give password_hash instead",
                                  kMostPlainPasswords));
      }
    }
  }
  return rules;
}

Json::Object describe_rules(const Profiles& profiles, const NamedSet<access::User>& users) {
  Json::Object profile_members;
  for (const auto& [name, profile] : profiles)
    profile_members.push_back({name, Json::parse(profile->text)});
  Json::Object user_members;
  users.for_each([&](const auto& user) { user_members.push_back({user->name, describe(*user)}); });

  Json::Object document;
  document.push_back({"version", kDocumentVersion});
  document.push_back({"profiles", std::move(profile_members)});
  document.push_back({"users", std::move(user_members)});
  return document;
}

}  // namespace switchyard
