// The links.db of an earlier release, which a data folder has until a broker has started on it.
// Today's spools are in the log. Any thread.
#pragma once

#include "control/storage/checkup.h"
#include "control/storage/manifest.h"

namespace switchyard::storage {

// Usually none.
std::vector<Manifest::File> old_spool_files(const std::filesystem::path& folder);
// The file needs no repair, since a start takes all of it that is intact.
void verify_old_spools(const std::filesystem::path& folder, Checkup& checkup);

}  // namespace switchyard::storage
