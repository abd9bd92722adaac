// The store of a single node: one SQLite file.
#pragma once

#include <filesystem>
#include <memory>

#include "control/store/store.h"

namespace switchyard {

// Makes the file if it is missing, and brings an older schema up to date.
Result<std::unique_ptr<Store>> open_sqlite_store(const std::filesystem::path& path);

}  // namespace switchyard
