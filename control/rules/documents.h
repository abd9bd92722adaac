// Users, profiles and whole sets of rules, as JSON. Reading throws a Refusal. Any thread.
#pragma once

#include <map>

#include "control/common/field.h"
#include "dataplane/access/acl_snapshot.h"

namespace switchyard {

struct ProfileEntry {
  std::shared_ptr<const access::Profile> compiled;
  std::string text;  // JSON in one fixed form, so that equal profiles have equal text.
};
using Profiles = std::map<std::string, std::shared_ptr<const ProfileEntry>, std::less<>>;

struct UserDraft {
  access::User user;  // With no hash and no password, the stored hash stays.
  std::optional<std::string> password;
  std::string profile_field;  // Where to point when there is no such profile.
};

// A section that is absent stays as it is, and so does a built-in profile.
struct RulesDocument {
  std::optional<Profiles> profiles;
  std::optional<std::vector<UserDraft>> users;
};

// For all but users: 1 to 128 of A-Z a-z 0-9 . _ -, not starting with a dot.
void check_name(std::string_view name, const std::string& field);
// What GET gave may be sent back, and that has the name in it.
void check_echoed(const Field& body, std::string_view field, std::string_view name);

std::shared_ptr<const ProfileEntry> read_profile(const std::string& name, const Field& body);
// `default` and `anonymous`, as they are at first.
Profiles initial_profiles();
Json::Object describe(const access::ProfileSource& source);

UserDraft read_user(const std::string& name, const Field& body);
// Without the name or the hash.
Json::Object describe(const access::User& user);

// It passes over the sections that `read_streams`, `read_views` and `read_events` read.
RulesDocument read_rules(const Json& document);
// Without a secret, so that applying it keeps the stored ones.
Json::Object describe_rules(const Profiles& profiles, const NamedSet<access::User>& users);

}  // namespace switchyard
