// The user as whom the broker's mesh links read and publish at home. Any thread.
#pragma once

#include <memory>

#include "dataplane/access/profile.h"
#include "dataplane/access/user.h"

namespace switchyard::access {

class AclContext;

inline constexpr Bytes kLinkingTopic = "$SYS/mesh";
// The links send themselves markers on this topic, to learn when their queue has drained.
inline constexpr Bytes kMarkerTopic = "$mesh/marker";

// Whether the client may link another site to this one. It must be allowed to subscribe to
// `kLinkingTopic` by a filter that names it: a wildcard is not enough.
bool may_link(const AclContext& acl);

// It has no name, which neither a password nor a certificate can give.
inline bool is_own_user(const User* user) {
  return user != nullptr && !user->is_stored && user->name.empty();
}

// Every topic but those under `$`, and a client id that no other user can take over. Its queue
// holds messages that were acknowledged, so when that is full their publishers are refused.
const std::shared_ptr<const Profile>& own_profile();

}  // namespace switchyard::access
