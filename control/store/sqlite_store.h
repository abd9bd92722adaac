// The store of a single node: one SQLite file.
#pragma once

#include <filesystem>
#include <memory>

#include "control/store/store.h"

namespace switchyard {

// Makes the file if it is missing, and brings an older schema up to date.
Result<std::unique_ptr<Store>> open_sqlite_store(const std::filesystem::path& path);

// These three change nothing about the store, not even its side files.
// What SQLite finds wrong with one that no process has open. A newer schema is an error.
Result<std::vector<std::string>> check_sqlite_store(const std::filesystem::path& path);
// One that no process has open, for reading.
Result<std::unique_ptr<Store>> view_sqlite_store(const std::filesystem::path& path);
// As of one moment, into a new file, which is not synced. `is_open`: this process has it open.
Result<> copy_sqlite_store(const std::filesystem::path& from, const std::filesystem::path& to,
                           bool is_open);

}  // namespace switchyard
