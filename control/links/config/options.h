// What the links need to know of the broker that they run in.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/cluster/metadata.h"

namespace switchyard::links {

// The client id of the links' session with the local broker, which is the same on every node.
using ::switchyard::cluster::kLinksClientId;

// The sizes at which the links' store acts. They change nothing about the format.
struct StoreTuning {
  std::size_t segment_bytes = 16 * kMiB;
  std::size_t chunk_bytes = 256 * kKiB;  // Past this, a spool's next message begins another frame.
  std::size_t spare_chunks = 1024;       // A spool may have this many small chunks unmerged.
  std::size_t cache_bytes = 64 * kMiB;   // Of spooled messages, in memory.

  std::size_t small_chunk_bytes() const { return chunk_bytes / 8; }
};

// The functions are called on the links' thread.
struct LinkOptions {
  using Log = std::function<void(const std::string& line)>;

  std::filesystem::path data_folder;  // An earlier release may have left a links.db there.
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

  StoreTuning tuning;

  bool is_in_cluster() const { return !node.empty(); }
};

}  // namespace switchyard::links
