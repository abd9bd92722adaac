#include "control/cli/pub_sub.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "control/common/encodings.h"
#include "control/common/whole_file.h"
#include "matcher/filter.h"

namespace switchyard {
namespace {

// Filters here are always smart. One that reads the same as plain MQTT goes as it is, so that it
// also works with other brokers.
Result<std::string> wire_form(const std::string& text) {
  constexpr std::string_view kShare = "$share/";
  constexpr std::string_view kSmart = "$smart/";
  const std::size_t group_end = text.starts_with(kShare) ? text.find('/', kShare.size()) + 1 : 0;
  const bool prefixed = std::string_view(text).substr(group_end).starts_with(kSmart);
  const std::size_t start = group_end + (prefixed ? kSmart.size() : 0);
  const std::string_view body = std::string_view(text).substr(start);
  if (const auto error = matcher::Filter().parse(body, matcher::Dialect::smart)) {
    return Error{fmt::format("{}: column {}: {}", text, start + error->column, error->message)};
  }
  if (prefixed || !matcher::dialects_differ(body)) return text;
  return std::string(text).insert(start, kSmart);
}

// A terminal is not given control characters, with which a publisher could drive it.
void print(Bytes text, bool to_terminal) {
  const std::string shown = to_terminal ? with_controls_escaped(text, "\n\t") : std::string(text);
  std::fwrite(shown.data(), 1, shown.size(), stdout);
}

}  // namespace

Result<> pub(PubOptions options) {
  if (!options.file.empty()) {
    Result<std::string> payload = read_whole_input(options.file, mqtt::kMaxPacketSize / kMiB);
    if (!payload) return payload.error();
    options.payload = std::move(*payload);
  }
  const mqtt::Publish message{options.topic, options.payload,
                              static_cast<mqtt::Qos>(options.client.qos), options.retain};
  if (Result<> checked = Client::check(message); !checked) return checked;
  Result<Client> client = Client::connect(options.client.broker, options.client.identity);
  if (!client) return client.error();
  const Result<> published = client->publish(message);
  return published ? client->disconnect() : published;
}

Result<> sub(const SubOptions& options) {
  std::vector<std::string> filters;
  for (const std::string& text : options.filters) {
    Result<std::string> filter = wire_form(text);
    if (!filter) return filter.error();
    filters.push_back(std::move(*filter));
  }
  if (std::all_of(filters.begin(), filters.end(),
                  [](const std::string& filter) { return filter.starts_with("$smart/!"); })) {
    return Error{"an exception only takes topics out of other filters: add one, such as '>'"};
  }
  Result<Client> client = Client::connect(options.client.broker, options.client.identity);
  if (!client) return client.error();

  const bool to_terminal = isatty(STDOUT_FILENO) != 0;
  std::size_t received = 0;
  int write_failure = 0;
  const Result<> outcome =
      client->subscribe(filters, static_cast<mqtt::Qos>(options.client.qos), options.timeout,
                        [&](const mqtt::Publish& message) {
                          if (!options.payload_only) {
                            print(message.topic, to_terminal);
                            std::putchar(' ');
                          }
                          print(message.payload, to_terminal);
                          if (std::putchar('\n') == EOF || std::fflush(stdout) != 0)
                            write_failure = errno;
                          return write_failure == 0 && ++received != options.count;
                        });
  if (write_failure != 0) return system_error("cannot write the output", write_failure);
  return outcome ? client->disconnect() : outcome;
}

}  // namespace switchyard
