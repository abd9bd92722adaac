#include "control/storage/spools.h"

#include <fmt/core.h>

#include "control/links/spool/spool_db.h"
#include "control/storage/failure.h"
#include "control/storage/manifest.h"

namespace switchyard::storage {
namespace {

using links::SpoolDb;

// False if the file is too damaged to open.
template <typename Read>
bool read_spools(const std::filesystem::path& path, Read read) {
  try {
    SpoolDb db(path, SpoolDb::Access::untouched);
    read(db);
    return true;
  } catch (const links::SpoolFailure& failure) {
    if (!failure.is_damage) throw;
    return false;
  }
}

}  // namespace

void verify_spools(const std::filesystem::path& folder, Checkup& checkup) {
  const std::filesystem::path path = folder / SpoolDb::kFile;
  if (!std::filesystem::exists(path)) return;
  std::vector<std::string> causes;
  if (!read_spools(path, [&](SpoolDb& db) { causes = db.check(); }))
    causes = {"it is not a SQLite database, or its first page is damaged"};
  for (std::string& cause : causes)
    checkup.findings.push_back({log::Finding::Kind::damage, {path, 0, std::move(cause)}});
  ++checkup.files;
  checkup.bytes += std::filesystem::file_size(path);
}

// The journal goes before the new file takes the name, since it must never be applied to that.
void repair_spools(const std::filesystem::path& folder, Checkup& checkup) {
  namespace fs = std::filesystem;
  const fs::path path = folder / SpoolDb::kFile;
  const fs::path whole = folder / SpoolDb::kRepairedFile;
  const auto files = must(disk::open_folder(folder));
  if (!fs::exists(whole)) {
    const std::size_t before = checkup.findings.size();
    verify_spools(folder, checkup);
    if (checkup.findings.size() == before) return;
    checkup.mended += checkup.findings.size() - before;
    const fs::path partial = path.string() + ".partial";
    SpoolDb::destroy(partial);
    {
      SpoolDb fresh(partial);
      read_spools(path, [&](SpoolDb& old) { old.salvage_into(fresh); });
      fresh.pin();
      fresh.keep_pinned(false);
    }
    fs::rename(partial, whole);
    check(files->sync_names(), "sync", folder);
  }
  for (const char* const name : {SpoolDb::kJournalFile, SpoolDb::kFile}) {
    if (!fs::exists(folder / name)) continue;
    const std::uint64_t hash = read_blocks(*files, name, UINT64_MAX, [](auto...) {}).hash;
    fs::rename(folder / name,
               checkup.saved.emplace_back(folder / fmt::format("{}.{:016x}.damaged", name, hash)));
  }
  fs::rename(whole, path);
  check(files->sync_names(), "sync", folder);
}

}  // namespace switchyard::storage
