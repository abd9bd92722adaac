// A disk for the simulator. It finishes jobs in any order, fills up, and fails a sync. At a power
// cut it keeps any part of what was not synced.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "dataplane/io/disk.h"
#include "tests/support/random.h"

namespace switchyard::testing {

class Drive final : public io::Folder {
 public:
  explicit Drive(Random& random) : random_(random) {}

  std::string path_of(const std::string& file) const override { return "log/" + file; }
  Result<std::vector<Entry>> list() override;
  int read(const std::string& file, std::uint64_t offset, std::span<char>& into) override;
  int write(const std::string& file, std::uint64_t offset, Bytes bytes) override;
  int truncate(const std::string& file, std::uint64_t size) override;
  int remove(const std::string& file) override;
  int sync(const std::string& file) override;
  int sync_names() override;

  // Each sector, each file's size and each change of names is kept or lost by itself.
  void cut_power();

  std::uint64_t used_bytes() const;
  // The names that start so, in order.
  std::vector<std::string> names(Bytes prefix) const;
  // For a test to damage. The change is on the platter at once.
  void tamper(const std::string& file, const std::function<void(std::string&)>& change);

  std::uint64_t capacity = UINT64_MAX;
  bool fails_next_sync = false;  // And throws away what that would have synced, as Linux may.
  bool ignores_syncs = false;
  std::size_t changes_left = SIZE_MAX;  // After so many, every change fails, as if the power had.
  std::size_t syncs = 0;

 private:
  struct File {
    std::string cached;
    std::string stored;
    std::set<std::size_t> dirty;  // Sectors.
  };
  using Files = std::map<std::string, std::shared_ptr<File>>;

  bool is_off();
  static void store(File& file, std::size_t sector);

  Random& random_;
  Files files_;
  Files stored_files_;
};

// One shard's jobs. They are done when the simulator says.
class SimulatedDisk final : public io::Disk {
 public:
  SimulatedDisk(Drive& drive, Random& random) : drive_(drive), random_(random) {}

  void start(io::DiskJob& job) override;
  std::span<io::DiskJob* const> collect() override;
  bool has_finished_jobs() const override { return !finished_.empty(); }
  void abandon() override;

  // Does half of some job: its change, or else its syncs. False when there is none.
  bool step();

 private:
  struct Running {
    io::DiskJob* job;
    bool has_changed = false;
  };

  Drive& drive_;
  Random& random_;
  std::vector<Running> running_;
  std::vector<io::DiskJob*> finished_;
  std::vector<io::DiskJob*> collected_;
};

}  // namespace switchyard::testing
