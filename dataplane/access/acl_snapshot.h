// Every user and profile. The control plane changes a copy, which costs little however many there
// are, and then gives that to the shards. From then on it is immutable, and any thread may read it.
#pragma once

#include <memory>

#include "dataplane/access/own_user.h"
#include "dataplane/access/profile.h"
#include "dataplane/base/hash.h"
#include "dataplane/base/shared_map.h"

namespace switchyard::access {

// Whoever changes one keeps these true: `default` and `anonymous` exist, and so does each user's
// profile.
class AclSnapshot {
 public:
  static constexpr Bytes kDefault = "default";
  static constexpr Bytes kAnonymous = "anonymous";

  // No users, and the two profiles as they are at first.
  AclSnapshot();

  const std::shared_ptr<const Profile>& profile_of(const User* user) const {
    if (is_own_user(user)) return own_profile();
    return profiles.find(user != nullptr ? user->profile : kAnonymous);
  }

  // It visits every profile.
  bool has_refusing_profile() const;

  NamedSet<User> users;
  NamedSet<Profile> profiles;
  // From then on, loopback is no reason to admit a client, and an unknown name is refused.
  bool has_had_users = false;
};

}  // namespace switchyard::access
