#include "control/storage/checkup.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/catalog/registry.h"
#include "control/storage/failure.h"
#include "control/storage/manifest.h"
#include "control/storage/spools.h"
#include "control/store/data_folder.h"
#include "control/store/sqlite_store.h"
#include "control/streams/stored.h"
#include "control/views/registry.h"

namespace switchyard::storage {
namespace {

namespace fs = std::filesystem;

void add_damage(Checkup& checkup, const fs::path& file, std::string cause) {
  checkup.findings.push_back({log::Finding::Kind::damage, {file, 0, std::move(cause)}});
}

void read_definitions(const fs::path& path, Checkup& checkup) {
  const std::unique_ptr<Store> store = must(view_sqlite_store(path));
  if (const auto read = ViewRegistry(*store, 1).load(); !read)
    add_damage(checkup, path, read.error().message);
  if (const auto read = EventRegistry(*store, 1).load(); !read)
    add_damage(checkup, path, read.error().message);
  Result<std::shared_ptr<const StreamSnapshot>> snapshot = read_stream_snapshot(*store);
  if (!snapshot) return add_damage(checkup, path, snapshot.error().message);
  const stream::Directory& directory = (*snapshot)->directory;
  checkup.last_id = directory.last_id;
  for (const auto& [name, id] : directory.ids) {
    checkup.names[id] = name;
    for (const auto& [own_name, subscription] : directory.find(id)->subscriptions)
      checkup.names[subscription->id] = fmt::format("{}/{}", name, own_name);
  }
}

void check_log_is_known(const fs::path& folder, const log::Inspection& inspection,
                        Checkup& checkup) {
  for (const log::RepairPlan& each : inspection.logs) {
    const log::Name& name = each.extent.name;
    const bool is_of_a_stream = name.kind == log::Kind::partition || name.kind == log::Kind::dead;
    if (is_of_a_stream && name.id > checkup.last_id.value_or(name.id)) {
      return add_damage(
          checkup, folder / DataFolder::kDatabase,
          "it is older than the log, which has a stream or subscription that it has never had");
    }
  }
}

// The broker makes it before the log.
void check_database(const fs::path& folder, Checkup& checkup) {
  const fs::path path = folder / DataFolder::kDatabase;
  if (!fs::exists(path) || fs::is_empty(path)) {
    if (fs::exists(folder / DataFolder::kLog))
      return add_damage(checkup, path, "the file is missing or empty");
    throw Failure(folder.string() + " is not a data folder: it has no " + DataFolder::kDatabase);
  }
  for (std::string& cause : must(check_sqlite_store(path)))
    add_damage(checkup, path, std::move(cause));
  if (checkup.findings.empty()) read_definitions(path, checkup);
  ++checkup.files;
  checkup.bytes += fs::file_size(path);
}

void check_manifest(const fs::path& path, const OnProgress& progress, Checkup& checkup) {
  const Manifest manifest = Manifest::read(path);
  const auto folder = must(disk::open_folder(path));
  const std::uint64_t total = manifest.bytes();
  std::uint64_t done = 0;
  const auto count = [&](std::uint64_t, Bytes block) {
    progress("comparing", done += block.size(), total);
  };
  for (const Manifest::File& file : manifest.files) {
    if (!fs::exists(path / file.name)) {
      add_damage(checkup, path / file.name, "the backup had this file, and it is missing");
    } else if (read_blocks(*folder, file.name, file.size + 1, count) != file) {
      add_damage(checkup, path / file.name, "it has changed somewhere since the backup was made");
    }
  }
}

void add_log(const io::Folder& folder, std::vector<log::Finding> findings,
             const log::Inspection& totals, Checkup& checkup) {
  for (log::Finding& finding : findings) {
    finding.fault.file = folder.path_of(finding.fault.file);
    checkup.findings.push_back(std::move(finding));
  }
  checkup.files += totals.files;
  checkup.bytes += totals.bytes;
  checkup.frames += totals.frames;
}

}  // namespace

std::size_t Checkup::count(log::Finding::Kind kind) const {
  return std::count_if(findings.begin(), findings.end(),
                       [&](const log::Finding& each) { return each.kind == kind; });
}

Checkup verify(const fs::path& folder, const OnProgress& progress) {
  Checkup checkup;
  check_database(folder, checkup);
  verify_old_spools(folder, checkup);
  if (fs::exists(folder / DataFolder::kLog)) {
    const auto log = must(disk::open_folder(folder / DataFolder::kLog));
    log::Inspection inspection =
        must(inspect_log(*log, std::bind_front(std::cref(progress), "verifying")));
    // On a full disk, the files of what has been deleted go before a journal can say so.
    std::erase_if(inspection.findings, [&](const log::Finding& each) {
      const auto file = log::SegmentFile::parse(each.fault.file);
      return file &&
             (file->log.kind == log::Kind::partition || file->log.kind == log::Kind::dead) &&
             file->log.id <= checkup.last_id.value_or(0) && !checkup.names.contains(file->log.id);
    });
    check_log_is_known(folder, inspection, checkup);
    add_log(*log, inspection.findings, inspection, checkup);
  }
  if (fs::exists(folder / DataFolder::kManifest)) check_manifest(folder, progress, checkup);
  return checkup;
}

Checkup repair(const fs::path& folder, const OnProgress& progress) {
  Checkup checkup;
  check_database(folder, checkup);
  if (!fs::exists(folder / DataFolder::kLog)) return checkup;
  const auto log = must(disk::open_folder(folder / DataFolder::kLog));
  // A cluster's node must not pass what it has mended for what the other replicas have.
  const fs::path mark = folder / DataFolder::kRepaired;
  const bool marks = fs::exists(folder / DataFolder::kIdentity) && !fs::exists(mark);
  if (marks) must(DataFolder::write_file(mark, ""));
  RepairedLog repaired = must(repair_log(*log, std::bind_front(std::cref(progress), "verifying")));
  check_log_is_known(folder, repaired.after, checkup);
  const std::size_t beyond_repair = checkup.findings.size();
  add_log(*log, std::move(repaired.findings), repaired.after, checkup);
  checkup.mended = checkup.count(log::Finding::Kind::damage) - beyond_repair;
  if (marks && checkup.mended == 0) fs::remove(mark);
  for (const std::string& file : repaired.saved) checkup.saved.push_back(log->path_of(file));
  verify_old_spools(folder, checkup);
  return checkup;
}

}  // namespace switchyard::storage
