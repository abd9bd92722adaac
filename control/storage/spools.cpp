#include "control/storage/spools.h"

#include "control/links/migration/links_db.h"

namespace switchyard::storage {

using links::LinksDb;

std::vector<Manifest::File> old_spool_files(const std::filesystem::path& folder) {
  std::vector<Manifest::File> files;
  for (const char* const name : {LinksDb::kFile, LinksDb::kJournalFile}) {
    if (std::filesystem::exists(folder / name))
      files.push_back({name, std::filesystem::file_size(folder / name)});
  }
  return files;
}

void verify_old_spools(const std::filesystem::path& folder, Checkup& checkup) {
  const std::filesystem::path path = folder / LinksDb::kFile;
  if (!std::filesystem::exists(path)) return;
  LinksDb file(path);
  file.check_structure();
  while (file.next()) continue;
  for (const std::string& fault : file.faults()) {
    checkup.findings.push_back(
        {log::Finding::Kind::damage,
         {path, 0, fault + "; a start takes what is intact, and sets the file aside"}});
  }
  ++checkup.files;
  checkup.bytes += std::filesystem::file_size(path);
}

}  // namespace switchyard::storage
