// A byte above 0x7F at the start of a line stands for a key or a table, so that inputs get past the
// parser. The result must be a configuration that could be served, or an error of one line.
#include <string>

#include "control/config/setting.h"

namespace switchyard {
namespace {

std::string expanded(Bytes input) {
  const std::span<const Setting> settings = all_settings();
  std::string text;
  for (const char byte : input) {
    const std::size_t number = static_cast<std::uint8_t>(byte) - std::size_t{0x80};
    if ((!text.empty() && text.back() != '\n') || number > settings.size()) {
      text += byte;
    } else if (number == settings.size()) {
      text += "[[listener]]\nlisten='a:0'\n";
    } else {
      const std::string& key = settings[number].key;
      text += key.substr(key.starts_with(kListenerTable) ? kListenerTable.size() + 1 : 0) + "=";
    }
  }
  return text;
}

void check(Bytes input) {
  Result<Config> config = parse_config(expanded(input), "f");
  if (!config) {
    const std::string& line = config.error().message;
    SWITCHYARD_ASSERT(line.starts_with("f:") && line.find('\n') == std::string::npos);
    return;
  }
  SWITCHYARD_ASSERT(!config->broker.listeners.empty());
  for (const ListenerSettings& listener : config->broker.listeners)
    SWITCHYARD_ASSERT(!listener.endpoint.host.empty() &&
                      (!listener.tls || !listener.tls->key.empty()));
}

}  // namespace
}  // namespace switchyard

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
