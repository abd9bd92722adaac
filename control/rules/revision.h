// A snapshot of the users and profiles, and an edited copy of one. An edit that would leave a user
// without a profile, or remove a built-in one, throws a Refusal. One thread.
#pragma once

#include "control/rules/documents.h"
#include "control/store/entries.h"

namespace switchyard {

// The kinds of the store's entries, and the name of a fact.
namespace stored {
inline constexpr std::string_view kUser = "user";
inline constexpr std::string_view kProfile = "profile";
inline constexpr std::string_view kToken = "token";
inline constexpr const char* kHasHadUsers = "has_had_users";
}  // namespace stored

// Immutable once it is shared.
struct AccessRules {
  std::shared_ptr<const access::AclSnapshot> acl_snapshot;
  Profiles profiles;
};

inline auto installed_part(const std::shared_ptr<const AccessRules>& rules) {
  return rules->acl_snapshot;
}

struct AccessDifference {
  ChangedNames profiles;
  ChangedNames users;

  bool empty() const { return profiles.empty() && users.empty(); }
};

class AccessRevision {
 public:
  explicit AccessRevision(const AccessRules& base);

  void set_profile(const std::string& name, std::shared_ptr<const ProfileEntry> profile);
  void remove_profile(const std::string& name);
  // Its password, if it had one, must have become a hash.
  void set_user(UserDraft draft);
  void remove_user(const std::string& name);
  // Of the sections that the document has.
  void replace_all(RulesDocument document);

  const AccessDifference& difference() const { return difference_; }
  // For the audit trail.
  std::vector<std::string> summary() const;
  std::shared_ptr<const AccessRules> snapshot() const {
    return std::make_shared<AccessRules>(AccessRules{acl_snapshot_, profiles_});
  }
  // It moves them out, since a large document has a million.
  friend std::vector<Store::Write> writes_of(AccessRevision& revision) {
    revision.writes_.push_back({stored::kFact, stored::kHasChanged, "true"});
    return std::move(revision.writes_);
  }

 private:
  void replace_profiles(const Profiles& profiles);
  void replace_users(std::vector<UserDraft> users);
  void erase_profile(const std::string& name);
  void require_profiles_of_users() const;

  std::shared_ptr<access::AclSnapshot> acl_snapshot_;
  Profiles profiles_;
  AccessDifference difference_;
  std::string last_user_change_;
  std::vector<Store::Write> writes_;
};

}  // namespace switchyard
