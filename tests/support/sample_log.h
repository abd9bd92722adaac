// A log folder in memory, and a real `log::Storage` that fills it, for the tests of what reads one.
#pragma once

#include <cerrno>

#include "dataplane/durable/records.h"
#include "dataplane/log/recovery.h"
#include "dataplane/mqtt/encode.h"
#include "dataplane/stream/entries.h"

namespace switchyard::testing {

class MemoryFolder final : public io::Folder {
 public:
  using Files = std::map<std::string, std::string>;

  static constexpr std::size_t kLargestFile = 256 * kKiB;

  std::string path_of(const std::string& file) const override { return "log/" + file; }
  Result<std::vector<Entry>> list() override {
    std::vector<Entry> entries;
    for (const auto& [name, bytes] : files) entries.push_back({name, bytes.size()});
    return entries;
  }
  int read(const std::string& file, std::uint64_t offset, std::span<char>& into) override {
    if (!files.contains(file)) return ENOENT;
    const std::string& bytes = files[file];
    into = into.first(offset < bytes.size() ? bytes.copy(into.data(), into.size(), offset) : 0);
    return 0;
  }
  int write(const std::string& file, std::uint64_t offset, Bytes bytes) override {
    if (offset + bytes.size() > kLargestFile) return EFBIG;
    if (changes_left == 0) return EIO;
    if (--changes_left == 0) bytes.remove_suffix(bytes.size() / 2);
    std::string& kept = files[file];
    kept.resize(std::max(kept.size(), offset + bytes.size()));
    put(kept.data() + offset, bytes);
    return changes_left == 0 ? EIO : 0;
  }
  int truncate(const std::string& file, std::uint64_t size) override {
    return change(file, [&] { files[file].resize(size); });
  }
  int remove(const std::string& file) override {
    return change(file, [&] { files.erase(file); });
  }
  int sync(const std::string& file) override {
    return change(file, [&] { synced_[file] = files[file]; });
  }
  int sync_names() override {
    if (changes_left == 0) return EIO;
    --changes_left;
    std::erase_if(synced_, [&](const auto& file) { return !files.contains(file.first); });
    named_.clear();
    for (const auto& [name, bytes] : files) named_.insert(name);
    return 0;
  }

  // A folder whose files are all on disk.
  static MemoryFolder holding(const Files& files) {
    MemoryFolder folder;
    folder.files = folder.synced_ = files;
    folder.sync_names();
    return folder;
  }
  // What a power cut leaves at worst.
  Files durable_files() {
    Files left;
    for (const std::string& name : named_) left[name] = synced_[name];
    return left;
  }

  Files files;
  std::size_t changes_left = SIZE_MAX;  // Then every one fails, as if the program had died.

 private:
  template <typename Apply>
  int change(const std::string& file, Apply apply) {
    if (changes_left == 0) return EIO;
    --changes_left;
    if (!files.contains(file)) return ENOENT;
    apply();
    return 0;
  }

  Files synced_;
  std::set<std::string> named_;
};

// One shard's storage, with sizes so small that a few appends make segments and laps.
class SampleShard final : private io::Disk {
 public:
  SampleShard(io::Folder& folder, log::Inheritance inheritance)
      : folder_(folder),
        storage(*this, pool_,
                {.lap_bytes = 1500, .direct_bytes = 250, .flush_bytes = 300, .prepare_bytes = 0},
                std::move(inheritance)) {}

  // One message, or one note in a state log.
  static std::string item(log::Kind kind, Bytes text) {
    if (kind == log::Kind::partition) {
      return std::string(bytes_of(stream::EntryHeader{0, 1, mqtt::Version::v5})) +
             mqtt::encode_publish({.topic = "t", .payload = text}, mqtt::Version::v5);
    }
    std::string bytes(durable::record::size_of(durable::record::Note{}, text), '\0');
    durable::record::put_record(bytes.data(), durable::record::Note{1}, text);
    return bytes;
  }

  // Each is a frame of its own.
  void append(const log::Name& name, Bytes bytes) {
    log::Log& log = storage.open(name);
    log.segment_bytes = 700;
    storage.set_time(WallTime(std::chrono::milliseconds(++ticks_)));
    put(storage.append(log, bytes.size(), 1), bytes);
    log.seal();
  }
  void turn() {
    storage.collect();
    storage.request_commit();
    storage.advance(Instant(std::chrono::seconds(++ticks_)));
  }
  void settle() {
    for (storage.sync_all(); !storage.is_at_rest(); storage.sync_all()) turn();
  }

 private:
  void start(io::DiskJob& job) override { started_.push_back(&job); }
  std::span<io::DiskJob* const> collect() override {
    finished_ = std::exchange(started_, {});
    for (io::DiskJob* const job : finished_) io::perform(*job, folder_);
    return finished_;
  }
  bool has_finished_jobs() const override { return !started_.empty(); }
  void abandon() override {}

  io::Folder& folder_;
  Pool pool_{64 * kMiB};
  std::vector<io::DiskJob*> started_;
  std::vector<io::DiskJob*> finished_;
  int ticks_ = 0;

 public:
  log::Storage storage;
};

// Recovers the folder, and begins a run in which a log belongs to the shard `part % shards`.
inline std::vector<log::Inheritance> begin_sample_run(io::Folder& folder, std::size_t shards) {
  return *log::begin_run(folder, *log::recover(folder), shards,
                         [&](const log::Name& name) { return name.part % shards; });
}

}  // namespace switchyard::testing
