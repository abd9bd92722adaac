// Says what the rules decide, and why, without a client. Any thread.
#pragma once

#include "dataplane/access/acl_snapshot.h"

namespace switchyard::access {

enum class Action : std::uint8_t { connect, publish, subscribe, receive };

struct Question {
  std::optional<std::string> username;  // Nothing: an anonymous client.
  std::string client_id;
  Action action = Action::publish;
  std::string topic;                   // For `subscribe`, a smart filter. `connect` has none.
  std::optional<std::string> address;  // For `connect`. Without it, that rule is passed over.
};

struct Explanation {
  bool allowed = false;
  std::string profile;
  std::optional<std::string> rule;  // As it was written.
  std::string reason;
};

// Passwords and listeners are left out of account. The error's field is "topic".
Parsed<Explanation> explain(const AclSnapshot& acl_snapshot, const Question& question);

}  // namespace switchyard::access
