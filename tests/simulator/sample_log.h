// A log folder in memory, and a real `log::Storage` that fills it, for the tests of what reads one.
#pragma once

#include "dataplane/durable/records.h"
#include "dataplane/log/recovery.h"
#include "dataplane/mqtt/encode.h"
#include "dataplane/shard/frame_checks.h"
#include "dataplane/stream/dead_letter_log.h"
#include "tests/simulator/drive.h"

namespace switchyard::testing {

using Files = std::map<std::string, std::string>;

// A drive that starts with these files on it.
class SampleFolder {
 public:
  explicit SampleFolder(const Files& files = {}, std::uint64_t seed = 1) : random(seed) {
    for (const auto& [name, bytes] : files) {
      drive.write(name, 0, bytes);
      drive.sync(name);
    }
    drive.sync_names();
    drive.capacity = 8 * kMiB;
  }
  SampleFolder(const SampleFolder&) = delete;

  Files files() {
    Files all;
    Result<std::vector<io::Folder::Entry>> entries = drive.list();
    for (const auto& [name, size] : *entries) all[name] = *log::read_bytes(drive, name, 0, size);
    return all;
  }
  Files files_after_power_cut() {
    drive.cut_power();
    return files();
  }

  Random random;
  Drive drive{random};
};

// One shard's storage, with sizes so small that a few appends make segments and journal cycles.
class SampleShard {
 public:
  SampleShard(Drive& drive, log::StartupState startup)
      : disk_(drive, random_),
        storage(disk_, pool_,
                {.cycle_bytes = 1500, .direct_bytes = 250, .flush_bytes = 300, .prepare_bytes = 0},
                std::move(startup), check_messages) {}

  // One message or letter, or else a note.
  static std::string item(log::Kind kind, Bytes text) {
    constexpr mqtt::Version kVersion = mqtt::Version::v5;
    const std::string packet = mqtt::encode_publish({.topic = "t", .payload = text}, kVersion);
    const stream::DeadLetterHeader letter{.packet_size = static_cast<std::uint32_t>(packet.size()),
                                          .version = kVersion};
    if (kind == log::Kind::dead) return std::string(bytes_of(letter)) + packet;
    if (kind == log::Kind::partition)
      return std::string(bytes_of(stream::EntryHeader{0, 1, kVersion})) + packet;
    if (kind == log::Kind::backlog) {
      return record(durable::record::Message{durable::kNever, kVersion}, packet) +
             record(durable::record::Enqueue{.message = 1, .qos = mqtt::Qos::at_least_once}, {});
    }
    return record(durable::record::Metadata{1}, text);
  }

  // Each is a frame of its own.
  void append(const log::Name& name, Bytes bytes) {
    log::Log& log = storage.open(name);
    log.segment_bytes = 700;
    storage.set_time(WallTime(std::chrono::milliseconds(++ticks_)));
    while (disk_.step()) {
    }
    put(storage.append(log, bytes.size(), 1), bytes);
    log.seal();
  }
  void turn() {
    storage.collect();
    storage.request_commit();
    storage.advance(Instant(std::chrono::seconds(++ticks_)));
    while (disk_.step()) {
    }
  }
  void settle() {
    for (storage.sync_all(); !storage.is_at_rest(); storage.sync_all()) turn();
  }

 private:
  template <typename Record>
  static std::string record(const Record& head, Bytes tail) {
    std::string bytes(durable::record::size_of(head, tail), '\0');
    durable::record::put_record(bytes.data(), head, tail);
    return bytes;
  }

  Random random_{1};
  SimulatedDisk disk_;
  Pool pool_{64 * kMiB};
  int ticks_ = 0;

 public:
  log::Storage storage;
};

// Recovers the folder, and begins a run in which a log belongs to the shard `part % shards`.
inline std::vector<log::StartupState> begin_sample_run(io::Folder& folder, std::size_t shards) {
  return *log::begin_run(folder, *log::recover(folder), shards,
                         [&](const log::Name& name) { return name.part % shards; });
}

}  // namespace switchyard::testing
