// The clock, random numbers and connections that the links use. The simulator replaces them. The
// links' thread only.
#pragma once

#include "control/links/config/definition.h"
#include "control/links/connection/connection.h"
#include "dataplane/api/link_gateway.h"

namespace switchyard::links {

class Environment : public Clock {
 public:
  // Never 0.
  virtual std::uint64_t random() = 0;
  // Both may throw a LinkFailure. `connect_local` sends the CONNECT packet itself.
  virtual std::unique_ptr<LinkConnection> dial(const Link& link, std::size_t attempt) = 0;
  virtual std::unique_ptr<LinkConnection> connect_local(Bytes client_id, std::string connect) = 0;
};

}  // namespace switchyard::links
