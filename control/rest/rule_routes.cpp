// The routes for users, profiles and tokens.
#include "control/rest/route.h"
#include "dataplane/access/explain.h"

namespace switchyard {
namespace {

Json describe_user(const access::User& user) {
  Json::Object object = describe(user);
  object.insert(object.begin(), {"name", user.name});
  object.push_back({"has_password", !user.password_hash.empty()});
  return object;
}

HttpAnswer list_users(const Call& call) {
  const Slice slice = call.slice();
  const auto acl_snapshot = call.services.registry.snapshot()->acl_snapshot;
  Listing<const access::User*> page{acl_snapshot->users.first_after(slice.cursor, slice.limit + 1)};
  if (page.items.size() > slice.limit) {
    page.items.pop_back();
    page.next = page.items.back()->name;
  }
  return list_answer(page, [](const access::User* user) { return describe_user(*user); });
}

HttpAnswer get_user(const Call& call) {
  const auto user = call.services.registry.snapshot()->acl_snapshot->users.find(call.subject);
  if (user == nullptr) throw no_such("user", call.subject);
  return json_answer(describe_user(*user));
}

HttpAnswer put_user(const Call& call) {
  const auto [difference, rules] =
      call.services.registry.set_user(call.actor, read_user(call.subject, Field(call.body)));
  return json_answer(describe_user(*rules->acl_snapshot->users.find(call.subject)),
                     status_of_put(!difference.users.added.empty()));
}

HttpAnswer delete_user(const Call& call) {
  call.services.registry.remove_user(call.actor, call.subject);
  return {};
}

Json describe_profile(const ProfileEntry& profile) {
  Json::Object object = Field(Json::parse(profile.text)).members();
  object.insert(object.begin(), {"name", profile.compiled->name});
  return object;
}

HttpAnswer list_profiles(const Call& call) {
  const auto rules = call.services.registry.snapshot();
  return list_answer(page_of_keys(rules->profiles, call.slice()), [&](Bytes name) {
    return describe_profile(*rules->profiles.find(name)->second);
  });
}

HttpAnswer get_profile(const Call& call) {
  const auto rules = call.services.registry.snapshot();
  return json_answer(describe_profile(*entry_at(rules->profiles, call.subject, "profile")));
}

HttpAnswer put_profile(const Call& call) {
  check_name(call.subject, "name");
  const auto profile = read_profile(call.subject, Field(call.body));
  const auto outcome = call.services.registry.set_profile(call.actor, call.subject, profile);
  return json_answer(describe_profile(*profile),
                     status_of_put(!outcome.difference.profiles.added.empty()));
}

HttpAnswer delete_profile(const Call& call) {
  call.services.registry.remove_profile(call.actor, call.subject);
  return {};
}

Json::Object describe_token(const Token& token) {
  return {{"name", token.name},
          {"role", kRoleNames[static_cast<std::size_t>(token.role)]},
          {"created", time_text(token.created)}};
}

HttpAnswer list_tokens(const Call& call) {
  const auto tokens = call.services.tokens.all();
  return list_answer(page_of_keys(tokens, call.slice()),
                     [&](Bytes name) { return describe_token(tokens.at(std::string(name))); });
}

HttpAnswer get_token(const Call& call) {
  const auto tokens = call.services.tokens.all();
  return json_answer(describe_token(entry_at(tokens, call.subject, "token")));
}

HttpAnswer put_token(const Call& call) {
  const Field body(call.body);
  body.allow_only({"role"});
  const auto role = static_cast<Role>(body.at("role").choice(kRoleNames));
  const Tokens::Issued issued = call.services.tokens.issue(call.actor, call.subject, role);
  Json::Object object = describe_token(issued.token);
  object.push_back({"token", issued.secret});
  return json_answer(std::move(object), status_of_put(issued.is_new));
}

HttpAnswer delete_token(const Call& call) {
  call.services.tokens.revoke(call.actor, call.subject);
  return {};
}

access::Question read_question(const Field& body) {
  constexpr std::string_view kActions[] = {"connect", "publish", "subscribe", "receive"};
  static_assert(access::Action::receive == access::Action{3});
  body.allow_only({"username", "client_id", "action", "topic", "address"});
  access::Question question;
  question.action = static_cast<access::Action>(body.at("action").choice(kActions));
  if (const auto username = body.find("username")) question.username = username->short_text();
  if (const auto id = body.find("client_id")) question.client_id = id->short_text();
  if (const auto address = body.find("address")) question.address = address->short_text();
  if (question.action != access::Action::connect) question.topic = body.at("topic").short_text();
  return question;
}

HttpAnswer explain(const Call& call) {
  const auto rules = call.services.registry.snapshot();
  const auto parsed = access::explain(*rules->acl_snapshot, read_question(Field(call.body)));
  if (const auto* const error = std::get_if<access::RuleError>(&parsed))
    throw Refusal(Status::invalid, error->message, error->field, error->column);
  const auto& explanation = std::get<access::Explanation>(parsed);
  return json_answer(Json::Object{{"allowed", explanation.allowed},
                                  {"profile", explanation.profile},
                                  {"rule", explanation.rule},
                                  {"reason", explanation.reason}});
}

}  // namespace

std::vector<ApiRoute> rule_routes() {
  // clang-format off
  return {
      {"GET", "/v1/users", Role::read, scope::kHere, "The users", list_users, "User[]"},
      {"GET", "/v1/users/{name}", Role::read, scope::kHere, "One user", get_user, "User"},
      {"PUT", "/v1/users/{name}", Role::admin, scope::kRules, "Create or replace a user", put_user,
       "User", {}, "NewUser", 256 * kKiB},
      {"DELETE", "/v1/users/{name}", Role::admin, scope::kRules,
       "Delete a user, and end their sessions", delete_user},
      {"GET", "/v1/profiles", Role::read, scope::kHere, "The profiles", list_profiles, "Profile[]"},
      {"GET", "/v1/profiles/{name}", Role::read, scope::kHere, "One profile", get_profile,
       "Profile"},
      {"PUT", "/v1/profiles/{name}", Role::admin, scope::kRules, "Create or replace a profile",
       put_profile, "Profile", {}, "Profile", 8 * kMiB},
      {"DELETE", "/v1/profiles/{name}", Role::admin, scope::kRules,
       "Delete a profile that is not in use", delete_profile},
      {"GET", "/v1/tokens", Role::read, scope::kHere, "The tokens", list_tokens, "Token[]"},
      {"GET", "/v1/tokens/{name}", Role::read, scope::kHere, "One token", get_token, "Token"},
      {"PUT", "/v1/tokens/{name}", Role::admin, scope::kRules,
       "Issue a token, in place of any of that name", put_token, "IssuedToken", {}, "NewToken"},
      {"DELETE", "/v1/tokens/{name}", Role::admin, scope::kRules, "Revoke a token", delete_token},
      {"POST", "/v1/explain", Role::read, scope::kHere, "What the rules decide, and why", explain,
       "Explanation", {}, "Question", 256 * kKiB},
  };
  // clang-format on
}

}  // namespace switchyard
