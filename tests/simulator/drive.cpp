#include "tests/simulator/drive.h"

#include <cerrno>

namespace switchyard::testing {
namespace {

constexpr std::size_t kSector = 512;

}  // namespace

bool Drive::is_off() {
  if (changes_left == 0) return true;
  --changes_left;
  return false;
}

Result<std::vector<io::Folder::Entry>> Drive::list() {
  std::vector<Entry> entries;
  for (const auto& [name, file] : files_) entries.push_back({name, file->cached.size()});
  return entries;
}

int Drive::read(const std::string& file, std::uint64_t offset, std::span<char>& into) {
  const auto found = files_.find(file);
  if (found == files_.end()) return ENOENT;
  const Bytes all = found->second->cached;
  const Bytes part = all.substr(std::min<std::uint64_t>(offset, all.size()), into.size());
  put(into.data(), part);
  into = into.first(part.size());
  return 0;
}

int Drive::write(const std::string& file, std::uint64_t offset, Bytes bytes) {
  if (is_off()) return EIO;
  std::shared_ptr<File>& found = files_[file];
  if (found == nullptr) found = std::make_shared<File>();
  std::string& cached = found->cached;
  const std::uint64_t used = capacity == UINT64_MAX ? 0 : used_bytes();
  const std::uint64_t room =
      std::min<std::uint64_t>(capacity - std::min(capacity, used), UINT32_MAX);
  const std::uint64_t end = std::min(offset + bytes.size(), cached.size() + room);
  if (end > offset) {
    for (std::size_t sector = std::min(offset, cached.size()) / kSector; sector * kSector < end;
         ++sector)
      found->dirty.insert(sector);
    cached.resize(std::max(cached.size(), end));
    put(cached.data() + offset, bytes.substr(0, end - offset));
  }
  return bytes.empty() || end == offset + bytes.size() ? 0 : ENOSPC;
}

int Drive::truncate(const std::string& file, std::uint64_t size) {
  if (is_off()) return EIO;
  if (!files_.contains(file)) return ENOENT;
  files_[file]->cached.resize(size);
  return 0;
}

int Drive::remove(const std::string& file) {
  if (is_off()) return EIO;
  return files_.erase(file) != 0 ? 0 : ENOENT;
}

void Drive::store(File& file, std::size_t sector) {
  const std::size_t at = sector * kSector;
  if (at >= std::min(file.stored.size(), file.cached.size())) return;
  put(file.stored.data() + at,
      Bytes(file.cached).substr(at, std::min(kSector, file.stored.size() - at)));
}

int Drive::sync(const std::string& file) {
  if (is_off()) return EIO;
  if (!files_.contains(file)) return ENOENT;
  ++syncs;
  File& found = *files_[file];
  if (ignores_syncs) return 0;
  const std::set<std::size_t> dirty = std::exchange(found.dirty, {});
  if (std::exchange(fails_next_sync, false)) return EIO;
  found.stored.resize(found.cached.size());
  for (const std::size_t sector : dirty) store(found, sector);
  return 0;
}

int Drive::sync_names() {
  if (is_off()) return EIO;
  stored_files_ = files_;
  return 0;
}

void Drive::cut_power() {
  for (const auto& [name, file] : files_) {
    if (random_.one_in(2)) stored_files_[name] = file;
  }
  std::erase_if(stored_files_, [&](const auto& entry) {
    return !files_.contains(entry.first) && random_.one_in(2);
  });
  for (const auto& [name, file] : stored_files_) {
    const auto [least, most] = std::minmax({file->stored.size(), file->cached.size()});
    file->stored.resize(random_.one_in(2) ? file->cached.size() : random_.between(least, most));
    const std::size_t kept_of_four = random_.below(5);
    for (const std::size_t sector : std::exchange(file->dirty, {})) {
      if (random_.below(4) < kept_of_four) store(*file, sector);
    }
    file->cached = file->stored;
  }
  files_ = stored_files_;
  changes_left = SIZE_MAX;
}

std::uint64_t Drive::used_bytes() const {
  std::uint64_t sum = 0;
  for (const auto& [name, file] : files_) sum += file->cached.size();
  return sum;
}

std::vector<std::string> Drive::names(Bytes prefix) const {
  std::vector<std::string> found;
  for (const auto& [name, file] : files_) {
    if (name.starts_with(prefix)) found.push_back(name);
  }
  return found;
}

void Drive::tamper(const std::string& file, const std::function<void(std::string&)>& change) {
  File& found = *files_.at(file);
  change(found.cached);
  found.stored = found.cached;
}

void SimulatedDisk::start(io::DiskJob& job) {
  running_.push_back({&job});
  SWITCHYARD_ASSERT(running_.size() + finished_.size() <= kMostJobs);
}

std::span<io::DiskJob* const> SimulatedDisk::collect() {
  collected_ = std::exchange(finished_, {});
  return collected_;
}

void SimulatedDisk::abandon() {
  running_.clear();
  finished_.clear();
}

bool SimulatedDisk::step() {
  if (running_.empty()) return false;
  const auto chosen =
      running_.begin() + static_cast<std::ptrdiff_t>(random_.below(running_.size()));
  io::DiskJob& job = *chosen->job;
  if (!std::exchange(chosen->has_changed, true)) {
    io::DiskJob change{job.kind, job.file, job.offset, job.bytes};
    io::perform(change, drive_);
    job.bytes = change.bytes;
    job.error = change.error;
    if (job.error == 0 && (job.syncs || job.syncs_names)) return true;
  } else {
    if (job.syncs) job.error = drive_.sync(job.file);
    if (job.error == 0 && job.syncs_names) job.error = drive_.sync_names();
    job.sync_failed = job.error != 0;
  }
  finished_.push_back(&job);
  running_.erase(chosen);
  return true;
}

}  // namespace switchyard::testing
