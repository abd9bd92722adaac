#include "dataplane/access/acl_snapshot.h"

namespace switchyard::access {

AclSnapshot::AclSnapshot() {
  for (const Bytes name : {kDefault, kAnonymous})
    profiles.set(std::get<0>(Profile::compile(std::string(name), ProfileSource::initial())));
}

bool AclSnapshot::has_refusing_profile() const {
  bool found = false;
  profiles.for_each(
      [&](const auto& profile) { found |= profile->limits.overflow == Overflow::refuse; });
  return found;
}

}  // namespace switchyard::access
