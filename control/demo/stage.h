// Where the demo runs: a temporary folder, and ports that are free. The main thread only.
#pragma once

#include <filesystem>
#include <memory>

#include "dataplane/api/settings.h"

namespace switchyard::demo {

// Only its owner can read it. It goes with all that is in it.
class TemporaryFolder {
 public:
  static Result<std::unique_ptr<TemporaryFolder>> create();
  explicit TemporaryFolder(std::filesystem::path path) : path_(std::move(path)) {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// With port 0 if its own is taken. It finds out by listening, and so disturbs nobody.
io::Endpoint or_any_port(io::Endpoint preferred);

// How this machine reaches a listener of its own, which may be bound to every address.
io::Endpoint from_here(io::Endpoint bound);

}  // namespace switchyard::demo
