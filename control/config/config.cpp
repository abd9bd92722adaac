#include "control/config/config.h"

#include <fmt/format.h>

#include <set>

#include "control/common/whole_file.h"
#include "dataplane/api/broker.h"

namespace switchyard {

Result<Config> load_config(const std::filesystem::path& path, const Overrides& overrides) {
  constexpr std::size_t kLargestFileMiB = 1;
  if (path.empty()) return parse_config("", path, overrides);
  Result<std::string> text = read_whole_file(path, kLargestFileMiB);
  if (!text) return text.error();
  return parse_config(*text, path, overrides);
}

Result<> check_certificates(const Config& config) {
  if (Result<> loaded = Broker::check_listeners(config.broker.listeners); !loaded) return loaded;
  if (config.cluster.is_on()) {
    if (const Result<NodeContexts> contexts = load_contexts(config.cluster); !contexts)
      return contexts.error();
  }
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
