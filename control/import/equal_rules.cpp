#include "control/import/equal_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "control/common/encodings.h"
#include "control/common/json.h"
#include "dataplane/access/profile.h"
#include "matcher/spaces.h"

namespace switchyard::import {
namespace {

using JsonByName = std::map<std::string, Json>;

// As literal text of a smart filter in a profile, its '/', '+' and '#' apart.
std::string escaped(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.find_first_of("*>!\\") == 0 || rest.starts_with("${") || rest.starts_with("$client-"))
      result += '\\';
    result += text[at];
  }
  return result;
}

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size())
    text.replace(at, old.size(), fresh);
  return text;
}

bool mentions(const AclEntry& entry, std::string_view mark) {
  return entry.filter.find(mark) != std::string::npos;
}

// Whom a profile is for, as far as Mosquitto's patterns care.
struct ProfileSubject {
  bool is_anonymous = false;
  std::string name;  // Empty for any ordinary one.
  bool is_of_2_1 = false;
};

// Nothing when the pattern does not apply.
std::optional<std::string> pattern_for(const AclEntry& entry, const ProfileSubject& holder) {
  if (holder.name.find_first_of("+#") != std::string::npos) return {};
  if (holder.is_anonymous && mentions(entry, "%u")) return {};
  // A substituted value stays inside its level, and cannot begin a '$' topic. Such a name is known
  // now, so it is written out.
  const bool is_written_out = !holder.is_of_2_1 && (holder.name.starts_with('$') ||
                                                    holder.name.find('/') != std::string::npos);
  std::string result;
  std::string plain;
  const std::string& filter = entry.filter;
  for (std::size_t at = 0; at < filter.size(); ++at) {
    const std::string_view mark = std::string_view(filter).substr(at, 2);
    const bool is_level =
        (at == 0 || filter[at - 1] == '/') && (at + 2 >= filter.size() || filter[at + 2] == '/');
    if (!is_one_of(mark, {"%u", "%c"}) || (holder.is_of_2_1 && !is_level)) {
      plain += filter[at];
      continue;
    }
    ++at;
    if (mark == "%u" && is_written_out) {
      plain += holder.name;
    } else {
      result += escaped(std::exchange(plain, {})) + (mark == "%u" ? "${username}" : "${clientId}");
    }
  }
  return result + escaped(plain);
}

void add_filter(Json& profile, const char* tier, const AclEntry& entry, const std::string& filter) {
  using Access = AclEntry::Access;
  const char* const list = entry.access == Access::deny ? "/deny" : "/allow";
  // Mosquitto means every space that it has not trimmed from the ends of the line.
  const std::string rule = matcher::with_stray_spaces_escaped(filter);
  for (const auto& [section, other] :
       {std::pair("publish", Access::read), std::pair("subscribe", Access::write)}) {
    // Whatever an ACL says, Mosquitto takes no publish to these.
    const bool is_void = other == Access::read && entry.access != Access::deny &&
                         (filter.starts_with("$SYS") || filter.starts_with("$share"));
    if (entry.access != other && !is_void)
      profile.at_path(fmt::format("/{}{}{}", section, tier, list)).push_back(rule);
  }
}

bool denies_by_client_id(const Acl& acl) {
  return std::any_of(acl.patterns.begin(), acl.patterns.end(), [](const AclEntry& entry) {
    return entry.access == AclEntry::Access::deny && mentions(entry, "%c");
  });
}

Json profile_for(const Acl& acl, std::span<const AclEntry> own, const ProfileSubject& holder) {
  Json profile = Json::Object();
  for (const AclEntry& entry : own) add_filter(profile, "", entry, escaped(entry.filter));
  for (const AclEntry& entry : acl.patterns) {
    if (const std::optional<std::string> filter = pattern_for(entry, holder))
      add_filter(profile, "/otherwise", entry, *filter);
  }
  // A denial that Mosquitto would spread over several levels must not fall away.
  for (auto& [name, section] : *profile.as<Json::Object>()) {
    if (member_of(section, "otherwise") != nullptr)
      section["otherwise"]["unless_client_id_has"] = denies_by_client_id(acl) ? "+#/" : "+#";
  }
  return profile;
}

Result<> check_sizes(const Acl& acl) {
  const auto check = [](const std::vector<AclEntry>& entries) -> Result<> {
    if (entries.size() > access::Profile::kMostFilters) {
      return Error{fmt::format("{}: one user, or the patterns, may have at most {} lines",
                               entries[access::Profile::kMostFilters].place,
                               access::Profile::kMostFilters)};
    }
    for (const AclEntry& entry : entries) {
      const std::string rule = matcher::with_stray_spaces_escaped(escaped(entry.filter));
      if (replaced(rule, "%", "${username}").size() > access::Profile::kLongestRule)
        return Error{entry.place + ": the filter is too long"};
    }
    return {};
  };
  for (const auto& [name, entries] : acl.users) {
    if (Result<> sound = check(entries); !sound) return sound;
  }
  Result<> sound = check(acl.anonymous);
  return sound ? check(acl.patterns) : sound;
}

// Users with the same lines share a profile.
void assign_profiles(const Acl& acl, bool is_of_2_1, JsonByName& users, JsonByName& profiles) {
  profiles["anonymous"] =
      profile_for(acl, acl.anonymous, {.is_anonymous = true, .is_of_2_1 = is_of_2_1});
  profiles["default"] = profile_for(acl, {}, {.is_of_2_1 = is_of_2_1});
  std::map<std::string, std::string> names{{profiles["default"].dump_sorted(), "default"}};
  for (auto& [name, user] : users) {
    const auto own = acl.users.find(name);
    Json profile =
        profile_for(acl, own != acl.users.end() ? own->second : std::span<const AclEntry>(),
                    {.name = name, .is_of_2_1 = is_of_2_1});
    const auto [named, is_new] =
        names.try_emplace(profile.dump_sorted(), fmt::format("mosquitto-{}", names.size()));
    if (is_new) profiles[named->second] = std::move(profile);
    user["profile"] = named->second;
  }
}

Json::Object object_of(const JsonByName& values) {
  Json::Object members;
  for (const auto& [name, value] : values) members.push_back({name, value});
  return members;
}

void remark_on_patterns(const Acl& acl, const Policy& policy, Remarks& remarks) {
  const auto remark_on_first = [&](const char* remark, auto applies) {
    const auto found = std::ranges::find_if(acl.patterns, applies);
    if (found != acl.patterns.end()) remarks.push_back(found->place + ": " + remark);
  };
  remark_on_first("a client id that has a / or starts with $ gains nothing from %c",
                  [](const AclEntry& entry) { return mentions(entry, "%c"); });
  remark_on_first(policy.is_of_2_1 ? "%u or %c inside a level is plain text, as in Mosquitto 2.1"
                                   : "%u or %c inside a level is replaced, as in Mosquitto 2.0",
                  [](const AclEntry& entry) {
                    return pattern_for(entry, {}) != pattern_for(entry, {.is_of_2_1 = true});
                  });
}

}  // namespace

Result<std::string> equal_rules(const std::optional<Passwords>& passwords,
                                const std::optional<Acl>& acl, const Policy& policy,
                                Remarks& remarks) {
  JsonByName users;
  JsonByName profiles;
  for (const auto& [name, hash] : passwords.value_or(Passwords()))
    users[name]["password_hash"] = hash;
  if (policy.admits_nobody) {
    profiles["default"]["connect"]["allow"] = Json::Array();
    profiles["anonymous"] = profiles["default"];
  } else if (!acl) {
    remarks.emplace_back(
        "with no acl_file, topics that start with $ were permitted too: add those that you use to "
        "the profiles");
    if (policy.hides_system_topics) {
      profiles["default"] = profile_for({}, {{AclEntry{.filter = "#"}}}, {});
      profiles["anonymous"] = profiles["default"];
    }
  } else {
    if (Result<> sound = check_sizes(*acl); !sound) return sound.error();
    for (const auto& [name, entries] : acl->users) {
      if (users.contains(name)) continue;
      if (policy.has_certified_names) {
        users[name] = Json::Object();
      } else if (!entries.empty()) {
        remarks.push_back(fmt::format("{}: {} has no password, so these lines are left out",
                                      entries[0].place, in_quotes(name)));
      }
    }
    remark_on_patterns(*acl, policy, remarks);
    if (!passwords && !policy.has_certified_names)
      remarks.emplace_back(
          "with no password_file, nothing proves a user name: every client is anonymous");
    assign_profiles(*acl, policy.is_of_2_1, users, profiles);
    for (auto& [name, profile] : profiles) {
      if (policy.hides_system_topics) profile["subscribe"]["deny"].push_back("$SYS/#");
    }
  }
  const Json document =
      Json::Object{{"version", 1}, {"profiles", object_of(profiles)}, {"users", object_of(users)}};
  return document.dump_sorted(2) + "\n";
}

}  // namespace switchyard::import
