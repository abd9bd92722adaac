// What the doctor reads of a host: the kernel's files, and what only a call can tell. Any thread.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/api/settings.h"

namespace switchyard::doctor {

struct Disk {
  std::string folder;
  bool is_in_memory = false;
  std::uint64_t free_bytes = 0;
  Result<Duration> sync_time;  // The median, of 4 KiB written over a file's old bytes.
};

struct Machine {
  // The disk is that of `data_folder`, or of the nearest folder above it that exists.
  static Machine examine(const std::filesystem::path& data_folder);

  // A file's first line. Empty if there is none. Paths are under `root`.
  std::string line(const std::string& path) const;
  std::optional<std::int64_t> number(const std::string& path) const;
  std::vector<unsigned> cpus(const std::string& path) const;
  // What a folder holds, in order.
  std::vector<std::string> names(const std::string& path) const;
  // The last part of where a link leads.
  std::string link(const std::string& path) const;

  std::filesystem::path root = "/";
  std::vector<unsigned> allowed_cpus;
  Result<> io_uring;
  std::uint64_t most_descriptors = 0;
  Disk disk;
};

}  // namespace switchyard::doctor
