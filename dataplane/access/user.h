// Someone who may log in. Immutable once it is in an ACL snapshot; any thread.
#pragma once

#include <map>
#include <string>

namespace switchyard::access {

using Attributes = std::map<std::string, std::string, std::less<>>;

struct User {
  std::string name;
  std::string password_hash;  // Empty: only a certificate can give this name.
  std::string profile = "default";
  Attributes attributes;
  bool is_stored = true;  // False for a name that only a certificate vouches for.
};

}  // namespace switchyard::access
