// switchyard-floor: runs one of the relays, for `scripts/compare`.
#include <fcntl.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cerrno>

#include "bench/floor/relay.h"

namespace switchyard::bench {
namespace {

struct Settings {
  std::string address;
  bool spins = false;
  bool answers = false;
  std::string journal;
  framing::TlsSettings tls;
  bool websocket = false;
};

Error serve(const Settings& settings) {
  Result<io::Endpoint> endpoint = io::parse_endpoint(settings.address);
  if (!endpoint) return endpoint.error();
  Result<framing::TlsContext::Shared> tls = settings.tls.key.empty()
                                                ? framing::TlsContext::Shared()
                                                : framing::TlsContext::for_server(settings.tls);
  if (!tls) return tls.error();
  Descriptor journal;
  if (!settings.journal.empty()) {
    journal = Descriptor(open(settings.journal.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600));
    if (!journal) return system_error("cannot create " + settings.journal, errno);
  }
  Result<io::ListeningSocket> listener = io::listen_on(*endpoint);
  if (!listener) return listener.error();
  io::raise_descriptor_limit();
  fmt::print(stderr, "relaying on {}\n", listener->bound.text());
  const std::unique_ptr<Relay> relay =
      settings.answers
          ? make_answering_relay({.tls = *tls, .websocket = settings.websocket}, std::move(journal))
          : make_copying_relay();
  return relay->run(listener->descriptor, settings.spins);
}

int run(int count, char** arguments) {
  Settings settings;
  CLI::App app("The least that could stand in a broker's place");
  app.add_option("HOST:PORT", settings.address, "Where to listen")->required();
  app.add_flag("--spin", settings.spins, "Poll without sleeping");
  CLI::Option* const answers =
      app.add_flag("--answer", settings.answers, "Answer MQTT, and do not only copy bytes");
  app.add_option("--sync", settings.journal, "Sync the messages to this new file")->needs(answers);
  app.add_option("--certificate", settings.tls.certificate, "For TLS")->needs(answers);
  app.add_option("--key", settings.tls.key, "For TLS")->needs(answers);
  app.add_flag("--websocket", settings.websocket, "Expect WebSocket")->needs(answers);
  CLI11_PARSE(app, count, arguments);
  fmt::print(stderr, "switchyard-floor: {}\n", serve(settings).message);
  return 1;
}

}  // namespace
}  // namespace switchyard::bench

int main(int count, char** arguments) {
  try {
    return switchyard::bench::run(count, arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "switchyard-floor: %s\n", error.what());
    return 1;
  }
}
