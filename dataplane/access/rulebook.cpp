#include "dataplane/access/rulebook.h"

namespace switchyard::access {

Rulebook::Rulebook() {
  for (const Bytes name : {kDefault, kAnonymous})
    profiles.set(std::get<0>(Profile::compile(std::string(name), ProfileSource::initial())));
}

bool Rulebook::has_refusing_profile() const {
  bool found = false;
  profiles.for_each(
      [&](const auto& profile) { found |= profile->limits.overflow == Overflow::refuse; });
  return found;
}

}  // namespace switchyard::access
