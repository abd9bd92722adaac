// Reads Mosquitto's password and ACL files.
#pragma once

#include <map>
#include <span>

#include "control/import/lines.h"

namespace switchyard::import {

using Passwords = std::map<std::string, std::string>;  // Hashes, by user name.

struct AclEntry {
  enum class Access : std::uint8_t { read, write, readwrite, deny };

  Access access = Access::readwrite;
  std::string filter;  // Plain MQTT.
  std::string place;
};

struct Acl {
  std::vector<AclEntry> anonymous;
  std::map<std::string, std::vector<AclEntry>> users;
  std::vector<AclEntry> patterns;
};

Result<Passwords> parse_passwords(std::span<const SourceLine> lines, Remarks& remarks);
Result<Acl> parse_acl(std::span<const SourceLine> lines);

}  // namespace switchyard::import
