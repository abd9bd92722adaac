// The rules as they stand, and a change to them that is being put together. A change that would
// break the ACL snapshot's invariants throws a Refusal. One thread.
#pragma once

#include "control/rules/documents.h"
#include "control/store/store.h"

namespace switchyard {

// The kinds of the store's entries, and the names of its facts.
namespace stored {
inline constexpr std::string_view kUser = "user";
inline constexpr std::string_view kProfile = "profile";
inline constexpr std::string_view kToken = "token";
inline constexpr std::string_view kFact = "fact";
inline constexpr const char* kHasHadUsers = "has_had_users";
inline constexpr const char* kHasChanged = "has_changed";
inline constexpr const char* kLastStreamId = "last_stream_id";
}  // namespace stored

// Immutable once it is shared.
struct Rules {
  std::shared_ptr<const access::AclSnapshot> acl_snapshot;
  Profiles profiles;
};

struct Difference {
  struct Names {
    std::vector<std::string> added;
    std::vector<std::string> changed;
    std::vector<std::string> removed;

    bool empty() const { return added.empty() && changed.empty() && removed.empty(); }
    // Adds phrases such as "added 2 users".
    void count_into(std::vector<std::string>& parts, const char* noun) const;
    // Adds what makes the store follow. `entry_of` gives the value for a name that is not removed.
    void write_into(std::vector<Store::Write>& writes, std::string_view kind,
                    const std::function<Json(const std::string& name)>& entry_of) const;
  };

  Names profiles;
  Names users;

  bool empty() const { return profiles.empty() && users.empty(); }
};

class Revision {
 public:
  explicit Revision(const Rules& base);

  void set_profile(const std::string& name, std::shared_ptr<const ProfileEntry> profile);
  void remove_profile(const std::string& name);
  // Its password, if it had one, must have become a hash.
  void set_user(UserDraft draft);
  void remove_user(const std::string& name);
  // Of the sections that the document has.
  void replace_all(RulesDocument document);

  const Difference& difference() const { return difference_; }
  // For the audit trail.
  std::string summary() const;
  std::vector<Store::Write>& writes() { return writes_; }
  Rules rules() const { return {acl_snapshot_, profiles_}; }

 private:
  void replace_profiles(const Profiles& profiles);
  void replace_users(std::vector<UserDraft> users);
  void erase_profile(const std::string& name);
  void require_profiles_of_users() const;

  std::shared_ptr<access::AclSnapshot> acl_snapshot_;
  Profiles profiles_;
  Difference difference_;
  std::string last_user_change_;
  std::vector<Store::Write> writes_;
};

}  // namespace switchyard
