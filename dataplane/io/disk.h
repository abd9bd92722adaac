// What the log needs from a file system: one flat folder, and a way to use it without blocking.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dataplane/base/bytes.h"
#include "dataplane/base/result.h"

namespace switchyard::io {

// Every call blocks, and gives an error number or 0. Any thread but a shard's.
class Folder {
 public:
  struct Entry {
    std::string name;
    std::uint64_t size = 0;
  };

  virtual ~Folder() = default;

  // For messages.
  virtual std::string path_of(const std::string& file) const = 0;
  virtual Result<std::vector<Entry>> list() = 0;
  // `into` shrinks to what was read, which is less only at the end of the file.
  virtual int read(const std::string& file, std::uint64_t offset, std::span<char>& into) = 0;
  // Creates the file if it is missing. After an error any part may have been written.
  virtual int write(const std::string& file, std::uint64_t offset, Bytes bytes) = 0;
  virtual int truncate(const std::string& file, std::uint64_t size) = 0;
  virtual int remove(const std::string& file) = 0;
  // These make durable a file's bytes and size, and which files there are.
  virtual int sync(const std::string& file) = 0;
  virtual int sync_names() = 0;
};

// One read, write, removal or truncation, and then the syncs that it asks for. It stops at the
// first error.
struct DiskJob {
  enum class Kind : std::uint8_t { read, write, remove, truncate };

  Kind kind = Kind::read;
  std::string file;
  std::uint64_t offset = 0;  // For a truncation, the new size.
  std::span<char> bytes;     // A read shrinks it, as `Folder::read` does. A write may have none.
  bool syncs = false;
  bool syncs_names = false;

  int error = 0;             // Removing a file that is not there is no error.
  bool sync_failed = false;  // The error is a sync's, so what was written may be lost.
};

// One shard's thread only. Jobs may run in any order, and a sync in progress delays no other job.
class Disk {
 public:
  static constexpr std::size_t kMostJobs = 32;  // Started, and not yet collected.

  virtual ~Disk() = default;

  // The job and its bytes must stay in place until it has been collected. It may not begin before
  // the next `collect`, and its end wakes the shard.
  virtual void start(DiskJob& job) = 0;
  // Never blocks. The span is valid until the next call.
  virtual std::span<DiskJob* const> collect() = 0;
  // Ask after arming the doorbell.
  virtual bool has_finished_jobs() const = 0;
  // Blocks until no job's memory is in use, and forgets them all.
  virtual void abandon() = 0;
};

// Does a job on the calling thread.
void perform(DiskJob& job, Folder& folder);

}  // namespace switchyard::io
