#include "dataplane/access/own_user.h"

#include <algorithm>

#include "dataplane/access/acl_context.h"

namespace switchyard::access {

bool may_link(const AclContext& acl) {
  const auto names_it = [](const Pattern& pattern) {
    return pattern.text() == kLinkingTopic || pattern.text() == "$smart/$SYS/mesh";
  };
  const auto& rules = acl.profile().subscribe;
  return acl.on_read(kLinkingTopic).allowed &&
         (std::ranges::any_of(rules.first.allow.all(), names_it) ||
          std::ranges::any_of(rules.otherwise.allow.all(), names_it));
}

const std::shared_ptr<const Profile>& own_profile() {
  static const std::shared_ptr<const Profile> profile = [] {
    ProfileSource source{.client_id = "${clientId}"};
    source.publish.first.allow = {"#"};
    source.subscribe.first.allow = {"#", std::string(kMarkerTopic)};
    source.limits.overflow = Overflow::refuse;
    return std::get<0>(Profile::compile("$mesh", source));
  }();
  return profile;
}

}  // namespace switchyard::access
