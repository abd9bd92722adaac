// Writes the rules document that decides as Mosquitto's password and ACL files do.
#pragma once

#include <optional>

#include "control/import/access_files.h"

namespace switchyard::import {

// Without an ACL, every topic is permitted. With `has_certified_names`, the users of the ACL need
// no password.
Result<std::string> equal_rules(const std::optional<Passwords>& passwords,
                                const std::optional<Acl>& acl, bool has_certified_names,
                                Remarks& remarks);

}  // namespace switchyard::import
