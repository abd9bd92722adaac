#include "dataplane/access/own_user.h"

namespace switchyard::access {

const std::shared_ptr<const Profile>& own_profile() {
  static const std::shared_ptr<const Profile> profile = [] {
    ProfileSource source{.client_id = "${clientId}"};
    source.publish.first.allow = source.subscribe.first.allow = {"#"};
    source.limits.overflow = Overflow::drop_newest;
    return std::get<0>(Profile::compile("$mesh", source));
  }();
  return profile;
}

}  // namespace switchyard::access
