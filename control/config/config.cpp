#include "control/config/config.h"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <set>

#include "dataplane/api/listeners.h"

namespace switchyard {

Result<Config> load_config(const std::filesystem::path& path, const Overrides& overrides) {
  constexpr std::size_t kLargestFile = kMiB;
  if (path.empty()) return parse_config("", path, overrides);
  std::ifstream file(path, std::ios::binary);
  std::string text(kLargestFile + 1, '\0');
  if (file) file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) return system_error("cannot read " + path.string(), errno);
  text.resize(file.gcount());
  if (text.size() > kLargestFile) return Error{path.string() + ": the file is larger than 1 MiB"};
  return parse_config(text, path, overrides);
}

Result<> check_certificates(const Config& config) {
  if (Result<layers::Listeners> loaded = load_layers(config.broker.listeners); !loaded)
    return loaded.error();
  if (config.admin_certificate.empty()) return {};
  const Result<framing::TlsContext::Shared> admin =
      framing::TlsContext::for_server({config.admin_certificate, config.admin_key});
  if (!admin) return Error{"admin: " + admin.error().message};
  return {};
}

Result<> check_reloadable(const Config& running, const Config& fresh) {
  std::set<std::string> changed;
  for (const auto& [one, other] : {std::pair{&running, &fresh}, {&fresh, &running}}) {
    for (const auto& [name, text] : one->fixed) {
      const auto found = other->fixed.find(name);
      if (found == other->fixed.end() || found->second != text) changed.insert(name);
    }
  }
  if (changed.empty()) return {};
  return Error{fmt::format("a restart is needed to change {}", fmt::join(changed, ", "))};
}

}  // namespace switchyard
