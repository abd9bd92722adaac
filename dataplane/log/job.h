// A disk job, with its memory and what it is for. One shard's thread only.
#pragma once

#include <algorithm>
#include <memory>

#include "dataplane/io/disk.h"
#include "dataplane/log/log.h"

namespace switchyard::log {

struct Job : io::DiskJob {
  enum class Owner : std::uint8_t { journal, writeback, reads, truncator, deferred_recovery };

  Job(Pool& pool, Owner whose) : owner(whose), buffer(pool) {}

  // A write or read of all of `buffer`.
  void prepare(Kind what, std::string name, std::uint64_t at) {
    static_cast<io::DiskJob&>(*this) = {
        what, std::move(name), at, {const_cast<char*>(buffer.bytes().data()), buffer.size()}};
    is_running = true;
  }
  void release() {
    buffer.clear();
    log.reset();
    is_running = false;
  }

  Owner owner;
  Buffer buffer;
  std::shared_ptr<Log> log;
  Point goal;  // What a write brings its log to.
  bool is_running = false;
};

// A fixed number of them.
class JobSet {
 public:
  JobSet(Pool& pool, Job::Owner owner, std::size_t count) {
    jobs_.reserve(count);
    while (jobs_.size() < count) jobs_.emplace_back(pool, owner);
  }

  // Null when all are running.
  Job* find_free() {
    for (Job& job : jobs_) {
      if (!job.is_running) return &job;
    }
    return nullptr;
  }
  bool is_idle() const {
    return std::none_of(jobs_.begin(), jobs_.end(), [](const Job& job) { return job.is_running; });
  }
  std::size_t index_of(const Job& job) const { return &job - jobs_.data(); }

 private:
  std::vector<Job> jobs_;
};

}  // namespace switchyard::log
