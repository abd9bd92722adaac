#include "dataplane/log/fault.h"

#include <fmt/format.h>

namespace switchyard::log {

std::string describe(const FileFault& fault, const std::string& folder) {
  return fmt::format(
      "{}{} is damaged at offset {}: {}; with the broker stopped, run `switchyard storage repair`",
      folder, fault.file, fault.offset, fault.cause);
}

const char* cause_of(Integrity integrity) {
  return integrity == Integrity::cut_short ? "a frame is cut short"
                                           : "a frame does not fit its checksum";
}

}  // namespace switchyard::log
