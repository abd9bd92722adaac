// What the links need to know of the broker that they run in.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "dataplane/access/acl_snapshot.h"

namespace switchyard::links {

// The functions are called on the links' thread.
struct LinkOptions {
  using Log = std::function<void(const std::string& line)>;

  std::filesystem::path data_folder;
  std::function<std::shared_ptr<const access::AclSnapshot>()> acl_snapshot;
  Log inform;
  Log warn;
  // In a cluster: text that all its nodes share and no other cluster has, and this node's name.
  std::string site;
  std::string node;

  // The far ends are throttled once this much waits for the local broker.
  std::uint64_t arrival_bytes = 32 * kMiB;
  // They are also throttled once their messages fill a spool this far past its size.
  std::uint64_t overflow_bytes = 1024 * kMiB;

  // The client id of the links' session with the local broker.
  std::string client_id() const { return node.empty() ? "$mesh" : "$mesh/" + node; }
};

}  // namespace switchyard::links
