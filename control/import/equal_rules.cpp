#include "control/import/equal_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "control/rules/encodings.h"
#include "dataplane/access/profile.h"

namespace switchyard::import {
namespace {

using Json = nlohmann::json;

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
struct Holder {
  bool is_anonymous = false;
  std::string name;  // Empty for any ordinary one.
};

// Nothing when the pattern does not apply.
std::optional<std::string> pattern_for(const AclEntry& entry, const Holder& holder) {
  if (holder.name.find_first_of("+#") != std::string::npos) return {};
  if (holder.is_anonymous && mentions(entry, "%u")) return {};
  // A substituted value stays inside its level, and cannot begin a '$' topic. Such a name is known
  // now, so it is written out.
  const bool is_written_out =
      holder.name.starts_with('$') || holder.name.find('/') != std::string::npos;
  std::string result;
  std::string plain;
  for (std::string_view rest = entry.filter; !rest.empty();) {
    const bool is_user = rest.starts_with("%u");
    if (is_user && is_written_out) {
      plain += holder.name;
    } else if (is_user || rest.starts_with("%c")) {
      result += escaped(std::exchange(plain, {})) + (is_user ? "${username}" : "${clientId}");
    } else {
      plain += rest[0];
    }
    rest.remove_prefix(is_user || rest.starts_with("%c") ? 2 : 1);
  }
  return result + escaped(plain);
}

void add_filter(Json& profile, const char* tier, const AclEntry& entry, const std::string& filter) {
  using Access = AclEntry::Access;
  const char* const list = entry.access == Access::deny ? "/deny" : "/allow";
  for (const auto& [section, other] :
       {std::pair("publish", Access::read), std::pair("subscribe", Access::write)}) {
    if (entry.access != other)
      profile[Json::json_pointer(fmt::format("/{}{}{}", section, tier, list))].push_back(filter);
  }
}

bool denies_by_client_id(const Acl& acl) {
  return std::any_of(acl.patterns.begin(), acl.patterns.end(), [](const AclEntry& entry) {
    return entry.access == AclEntry::Access::deny && mentions(entry, "%c");
  });
}

Json profile_for(const Acl& acl, std::span<const AclEntry> own, const Holder& holder) {
  Json profile = Json::object();
  for (const AclEntry& entry : own) add_filter(profile, "", entry, escaped(entry.filter));
  for (const AclEntry& entry : acl.patterns) {
    if (const std::optional<std::string> filter = pattern_for(entry, holder))
      add_filter(profile, "/otherwise", entry, *filter);
  }
  // A denial that Mosquitto would spread over several levels must not fall away.
  for (Json& section : profile) {
    if (section.contains("otherwise"))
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
      if (replaced(escaped(entry.filter), "%", "${username}").size() >
          access::Profile::kLongestRule)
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
void assign_profiles(const Acl& acl, Json& users, Json& profiles) {
  profiles["anonymous"] = profile_for(acl, acl.anonymous, {.is_anonymous = true});
  profiles["default"] = profile_for(acl, {}, {});
  std::map<std::string, std::string> names{{profiles["default"].dump(), "default"}};
  for (const auto& user : users.items()) {
    const auto own = acl.users.find(user.key());
    Json profile =
        profile_for(acl, own != acl.users.end() ? own->second : std::span<const AclEntry>(),
                    {.name = user.key()});
    const auto [named, is_new] =
        names.try_emplace(profile.dump(), fmt::format("mosquitto-{}", names.size()));
    if (is_new) profiles[named->second] = std::move(profile);
    user.value()["profile"] = named->second;
  }
}

}  // namespace

Result<std::string> equal_rules(const std::optional<Passwords>& passwords,
                                const std::optional<Acl>& acl, bool has_certified_names,
                                Remarks& remarks) {
  Json users = Json::object();
  Json profiles = Json::object();
  for (const auto& [name, hash] : passwords.value_or(Passwords()))
    users[name]["password_hash"] = hash;
  if (!acl) {
    remarks.emplace_back(
        "with no acl_file, topics that start with $ were permitted too: add those that you use to "
        "the profiles");
    return Json{{"version", 1}, {"profiles", profiles}, {"users", users}}.dump(2) + "\n";
  }

  if (Result<> sound = check_sizes(*acl); !sound) return sound.error();
  for (const auto& [name, entries] : acl->users) {
    if (users.contains(name) || entries.empty()) continue;
    if (has_certified_names) {
      users[name] = Json::object();
    } else {
      remarks.push_back(fmt::format("{}: {} has no password, so these lines are left out",
                                    entries[0].place, in_quotes(name)));
    }
  }
  for (const AclEntry& entry : acl->patterns) {
    if (!mentions(entry, "%c")) continue;
    remarks.push_back(entry.place +
                      ": a client id that has a / or starts with $ gains nothing from %c");
    break;
  }
  if (!passwords && !has_certified_names)
    remarks.emplace_back(
        "with no password_file, nothing proves a user name: every client is anonymous");
  assign_profiles(*acl, users, profiles);
  return Json{{"version", 1}, {"profiles", profiles}, {"users", users}}.dump(2) + "\n";
}

}  // namespace switchyard::import
