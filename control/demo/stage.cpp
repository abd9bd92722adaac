#include "control/demo/stage.h"

#include <cerrno>
#include <cstdlib>

namespace switchyard::demo {

Result<std::unique_ptr<TemporaryFolder>> TemporaryFolder::create() {
  const char* const variable = std::getenv("TMPDIR");
  const std::string parent = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  std::string path = parent + "/switchyard-demo-XXXXXX";
  if (mkdtemp(path.data()) != nullptr) return std::make_unique<TemporaryFolder>(path);
  const int cause = errno;
  return system_error("cannot make a folder in " + parent + " (see TMPDIR)", cause);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

io::Endpoint or_any_port(io::Endpoint preferred) {
  if (!io::listen_on(preferred)) preferred.port = 0;
  return preferred;
}

io::Endpoint from_here(io::Endpoint bound) {
  if (bound.host == "0.0.0.0") bound.host = "127.0.0.1";
  if (bound.host == "::") bound.host = "::1";
  return bound;
}

}  // namespace switchyard::demo
