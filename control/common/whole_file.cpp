#include "control/common/whole_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>

#include "dataplane/base/bytes.h"
#include "dataplane/base/descriptor.h"

namespace switchyard {
namespace {

Result<std::string> read_to_end(int descriptor, const std::string& path, std::size_t most_mib) {
  std::string text;
  for (char block[64 * kKiB]; text.size() <= most_mib * kMiB;) {
    const ssize_t size = read(descriptor, block, sizeof block);
    if (size == 0) return text;
    if (size > 0) {
      text.append(block, size);
    } else if (const int cause = errno; cause != EINTR) {
      return system_error("cannot read " + path, cause);
    }
  }
  return Error{fmt::format("{}: the file is larger than {} MiB", path, most_mib)};
}

}  // namespace

Result<std::string> read_whole_file(const std::string& path, std::size_t most_mib) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (const int cause = errno; !file) return system_error("cannot read " + path, cause);
  return read_to_end(file.get(), path, most_mib);
}

Result<std::string> read_whole_input(const std::string& path, std::size_t most_mib) {
  return path == "-" ? read_to_end(STDIN_FILENO, path, most_mib) : read_whole_file(path, most_mib);
}

}  // namespace switchyard
