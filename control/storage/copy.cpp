#include "control/storage/copy.h"

#include <fmt/core.h>

#include "control/storage/failure.h"
#include "control/storage/report.h"
#include "control/storage/spools.h"
#include "control/store/data_folder.h"
#include "control/store/sqlite_store.h"
#include "control/streams/quantities.h"

namespace switchyard::storage {
namespace {

bool lies_within(const std::filesystem::path& inner, const std::filesystem::path& outer) {
  const std::filesystem::path relative =
      std::filesystem::relative(std::filesystem::absolute(inner), outer);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

Copy::Copy(const std::filesystem::path& from, const std::filesystem::path& to)
    : from_path_(from), to_path_(to), from_(must(disk::open_folder(from))) {
  if (lies_within(to, from))
    throw Failure(
        fmt::format("{} is within {}; choose a folder outside it", to.string(), from.string()));
  to_ = must(disk::open_folder(to));
  lock_ = must(DataFolder::lock(to));
  for (const std::filesystem::path& entry : std::filesystem::directory_iterator(to)) {
    if (entry.filename() != "lost+found")
      throw Failure(to.string() + " is not empty; choose a new folder, or empty it");
  }
  write(DataFolder::kUnfinished, 0, "A backup or a restore into this folder has not finished.\n");
  sync(DataFolder::kUnfinished);
  check(to_->sync_names(), "sync", to);
  to_log_ = must(disk::open_folder(to / DataFolder::kLog));
}

void Copy::write(const std::string& name, std::uint64_t offset, Bytes bytes) {
  check(to_->write(name, offset, bytes), "write", to_->path_of(name));
}

void Copy::sync(const std::string& name) { check(to_->sync(name), "sync", to_->path_of(name)); }

void Copy::add_database(bool is_open) {
  const std::string name = DataFolder::kDatabase;
  must(copy_sqlite_store(from_path_ / name, to_path_ / name, is_open));
  manifest_.files.push_back(read_blocks(*to_, name, UINT64_MAX, [](std::uint64_t, Bytes) {}));
}

// Without one, a broker makes a new token.
void Copy::add_token() {
  const std::filesystem::path path = from_path_ / DataFolder::kToken;
  if (std::filesystem::exists(path))
    add_files({{DataFolder::kToken, std::filesystem::file_size(path)}}, false, [](auto...) {});
}

void Copy::add_text(const std::string& name, Bytes text) {
  write(name, 0, text);
  manifest_.files.push_back(read_blocks(*to_, name, text.size(), [](std::uint64_t, Bytes) {}));
}

void Copy::add_files(const std::vector<Manifest::File>& files, bool has_hashes,
                     const OnProgress& progress) {
  const std::uint64_t total = Manifest{.files = files}.bytes();
  std::uint64_t done = 0;
  for (const Manifest::File& file : files) {
    if (file.size == 0) write(file.name, 0, {});
    const Manifest::File copied =
        read_blocks(*from_, file.name, file.size, [&](std::uint64_t offset, Bytes block) {
          write(file.name, offset, block);
          progress("copying", done += block.size(), total);
        });
    if (copied.size != file.size) {
      throw Failure(fmt::format("{} is cut short: it has {} of its {} bytes",
                                from_->path_of(file.name), copied.size, file.size));
    }
    if (has_hashes && copied != file)
      throw Failure(from_->path_of(file.name) + " has changed since the backup was made");
    manifest_.files.push_back(copied);
    // So that unwritten pages do not pile up in front of a running broker's syncs.
    if (file.size >= kMiB) sync(file.name);
  }
}

void Copy::sync_and_verify(const OnProgress& progress) {
  for (const Manifest::File& file : manifest_.files) sync(file.name);
  check(to_log_->sync_names(), "sync", to_log_->path_of(""));
  const Checkup checkup = verify(to_path_, progress);
  for (const log::Finding& finding : checkup.findings) {
    if (finding.kind == log::Finding::Kind::damage) {
      throw Failure(fmt::format("the copy is not sound, so verify {}: {}", from_path_.string(),
                                as_text(checkup, finding)));
    }
  }
}

void Copy::remove_marker() {
  check(to_->sync_names(), "sync", to_path_);
  check(to_->remove(DataFolder::kUnfinished), "remove", to_->path_of(DataFolder::kUnfinished));
  check(to_->sync_names(), "sync", to_path_);
}

Manifest Copy::finish_backup(WallTime time, const OnProgress& progress) {
  sync_and_verify(progress);
  manifest_.time = time_text(time);
  write(DataFolder::kManifest, 0, manifest_.text());
  sync(DataFolder::kManifest);
  remove_marker();
  return manifest_;
}

void Copy::finish_restore(const OnProgress& progress) {
  sync_and_verify(progress);
  remove_marker();
}

std::string in_log(const std::string& file) { return fmt::format("{}/{}", DataFolder::kLog, file); }

// The log is copied as it lies, and recovered when a broker starts on the restored folder.
Manifest back_up_stopped(const std::filesystem::path& data, const std::filesystem::path& to,
                         const OnProgress& progress) {
  const Descriptor lock = must(DataFolder::lock(data));
  must(DataFolder::check_usable(data));
  if (!std::filesystem::exists(data / DataFolder::kDatabase))
    throw Failure(data.string() + " is not a data folder: it has no " + DataFolder::kDatabase);
  const WallTime time = wall_time_now();
  std::vector<Manifest::File> files;
  if (std::filesystem::exists(data / DataFolder::kLog)) {
    const auto log = must(disk::open_folder(data / DataFolder::kLog));
    must(log::scan_folder(*log));  // It refuses a newer format, whose files may have other names.
    for (const auto& [name, size] : must(log->list())) {
      if (log::SegmentFile::parse(name) || log::JournalFile::parse(name))
        files.push_back({in_log(name), size});
    }
  }
  std::ranges::copy(old_spool_files(data), std::back_inserter(files));
  Copy copy(data, to);
  copy.add_token();
  copy.add_database(false);
  copy.add_files(files, false, progress);
  return copy.finish_backup(time, progress);
}

Manifest restore(const std::filesystem::path& backup, const std::filesystem::path& data,
                 const OnProgress& progress) {
  const Descriptor lock = must(DataFolder::lock(backup));
  must(DataFolder::check_finished(backup));
  if (!std::filesystem::exists(backup / DataFolder::kManifest))
    throw Failure(backup.string() + " is not a backup: it has no " + DataFolder::kManifest);
  Manifest manifest = Manifest::read(backup);
  Copy copy(backup, data);
  copy.add_files(manifest.files, true, progress);
  copy.finish_restore(progress);
  return manifest;
}

}  // namespace switchyard::storage
