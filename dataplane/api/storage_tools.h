// Checks and repairs the log folder of a broker that is not running. They block.
#pragma once

#include "dataplane/base/hash.h"
#include "dataplane/disk/folder.h"
#include "dataplane/log/inspection.h"

namespace switchyard {

using ByteProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

// Checks what each frame holds, as well as its checksum.
Result<log::Inspection> inspect_log(io::Folder& folder, const ByteProgress& progress = {});

struct RepairedLog {
  std::vector<log::Finding> findings;
  std::vector<std::string> saved;  // The files that now hold the damaged bytes.
  log::Inspection after;
};

// A folder without damage is left as it is.
Result<RepairedLog> repair_log(io::Folder& folder, const ByteProgress& progress = {});

}  // namespace switchyard
