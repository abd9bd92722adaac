// The user as whom the broker's mesh links read and publish at home. Any thread.
#pragma once

#include <memory>

#include "dataplane/access/profile.h"
#include "dataplane/access/user.h"

namespace switchyard::access {

// Whoever may subscribe to this may link another site to this one.
inline constexpr Bytes kLinkingTopic = "$SYS/mesh";

// It has no name, which neither a password nor a certificate can give.
inline bool is_own_user(const User* user) {
  return user != nullptr && !user->is_stored && user->name.empty();
}

// Every topic but those under `$`, and a client id that no other user can take over.
const std::shared_ptr<const Profile>& own_profile();

}  // namespace switchyard::access
