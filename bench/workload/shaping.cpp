#include "bench/workload/shaping.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/workload/documents.h"
#include "bench/workload/presets.h"
#include "bench/workload/topics.h"

namespace switchyard::bench {
namespace {

constexpr std::size_t kMaxChosenPairs = 1000;
// The checker keeps a number for each pair of a publisher and a subscriber that it can reach, or a
// byte for each message that may be on its way to a shared group.
constexpr std::size_t kMaxCheckerEntries = std::size_t{1} << 26;
// A default window keeps no more than this on its way to one subscriber.
constexpr std::size_t kQueueBudgetBytes = 8 * kMiB;
constexpr std::size_t kMaxWriteBytes = 256 * kMiB;
constexpr std::size_t kMaxFramingBytes = 64;
constexpr std::size_t kMaxGatheredMessages = 256;

// What was several stays several, so that a small run still has routes to get wrong.
void shrink(std::size_t& count, double scale) {
  const auto scaled = static_cast<std::size_t>(std::llround(static_cast<double>(count) * scale));
  count = std::max(scaled, std::min<std::size_t>(count, 2));
}

Result<> fit_client_ids(Workload& workload, const Options& options) {
  const std::size_t publishers = options.publisher_ids.size();
  const std::size_t subscribers = options.subscriber_ids.size();
  const std::size_t pairs = std::max(publishers, subscribers);
  if (pairs == 0) return {};
  if (workload.routing != Routing::exact || workload.publishers == 1)
    return Error{"--publisher-ids and --subscriber-ids are for pairs, qos1 and large"};
  if (publishers != 0 && subscribers != 0 && publishers != subscribers) {
    return Error{
        fmt::format("there are {} publisher ids and {} subscriber ids; a pair needs one of each",
                    publishers, subscribers)};
  }
  if (pairs > kMaxChosenPairs) return Error{fmt::format("give at most {} ids", kMaxChosenPairs)};
  std::set<std::string_view> seen;
  for (const auto* ids : {&options.publisher_ids, &options.subscriber_ids}) {
    for (const std::string& id : *ids) {
      if (!seen.insert(id).second) return Error{fmt::format("client id \"{}\" is given twice", id)};
    }
  }
  workload.publishers = workload.audiences = pairs;
  return {};
}

Result<> fit_routing(Workload& workload, const Options& options) {
  const Overrides& shape = options.shape;
  workload.publishers = shape.publishers.value_or(workload.publishers);
  workload.devices_per_publisher = shape.topics.value_or(workload.devices_per_publisher);
  if (workload.devices() > Topics::kMaxDevices) {
    return Error{fmt::format("that makes {} topics, and the most is {}; lower --topics",
                             workload.devices(), Topics::kMaxDevices)};
  }
  if (workload.measure != Measure::messages || workload.expands) return {};

  const std::size_t subscribers = shape.subscribers.value_or(workload.subscribers());
  workload.is_shared |= shape.shared;
  if (workload.is_shared && shape.routing.value_or(Routing::everything) != Routing::everything)
    return Error{"a shared group takes all the topics, so its --routing can only be all"};
  if (workload.is_shared || (options.filter && !shape.routing))
    workload.routing = Routing::everything;
  const bool has_few_regions = subscribers <= kRegionNames.size();
  workload.routing = shape.routing.value_or(
      workload.routing == Routing::by_region && !has_few_regions ? Routing::exact
                                                                 : workload.routing);
  if (workload.routing == Routing::by_region && !has_few_regions)
    return Error{
        fmt::format("--routing region is for at most {} subscribers", kRegionNames.size())};
  if (options.filter && workload.routing != Routing::everything)
    return Error{"--filter must take all the topics, so its --routing can only be all"};

  const bool is_one_audience =
      workload.routing == Routing::everything || (workload.audience_size > 1 && !shape.routing);
  workload.audiences = is_one_audience ? 1 : subscribers;
  workload.audience_size = is_one_audience ? subscribers : 1;
  if (workload.audiences > workload.devices()) {
    return Error{fmt::format(
        "{} subscribers cannot divide {} topics; raise --topics, or pass --routing all or --shared",
        subscribers, workload.devices())};
  }
  if (shape.interleave && is_one_audience)
    return Error{"--interleave is for subscribers that divide the topics"};
  workload.is_interleaved |= shape.interleave || workload.audiences > workload.publishers;
  if (workload.publishers * workload.audiences_per_publisher() * workload.audience_size >
      kMaxCheckerEntries)
    return Error{"too many publishers reach too many subscribers to check; lower either"};
  return {};
}

Result<> fit_protocol(Workload& workload, const Options& options) {
  const Overrides& shape = options.shape;
  if (shape.qos) workload.qos = static_cast<mqtt::Qos>(*shape.qos);
  if (workload.is_durable() && workload.qos == mqtt::Qos::at_most_once)
    return Error{
        fmt::format("{} counts acknowledgements, so it needs --qos 1 or 2", workload.name)};
  workload.has_properties |= shape.properties;
  workload.version =
      shape.version.value_or(workload.has_properties ? mqtt::Version::v5 : workload.version);
  workload.subscriber_version = shape.subscriber_version.value_or(workload.version);
  if (workload.has_properties && workload.version != mqtt::Version::v5)
    return Error{"messages with properties need --mqtt-version 5"};
  workload.retains |= shape.retain;
  workload.persistent_publishers |= shape.persistent;
  workload.persistent_subscribers |= shape.persistent || shape.persistent_subscribers;
  workload.uses_tls |= shape.tls;
  workload.uses_websocket |= shape.websocket;
  workload.has_user_per_client |= shape.user_per_client;
  if (shape.through_view) workload.view = kPathOnlyView;

  if (workload.has_user_per_client && options.username)
    return Error{"--username does not apply where each client is a user of its own"};
  if (options.password && !options.username && !workload.has_user_per_client)
    return Error{"--password needs --username or --user-per-client"};
  if (!options.resumes_tls && !workload.uses_tls) return Error{"--no-resume needs --tls"};
  if (options.keeps_state && !workload.retains && !workload.persistent_subscribers)
    return Error{"--keep is for persistent sessions and retained messages"};
  if (workload.needs_mqtt() && options.protocol != "mqtt")
    return Error{fmt::format("this workload needs MQTT, not --protocol {}", options.protocol)};
  return {};
}

std::size_t default_window(const Workload& workload) {
  const std::size_t feeders =
      std::max<std::size_t>(1, workload.publishers / std::max<std::size_t>(1, workload.audiences));
  const std::size_t fits =
      kQueueBudgetBytes / (feeders * (workload.payload_bytes + kMaxFramingBytes));
  return std::clamp<std::size_t>(fits, 1, workload.window_messages);
}

// A limit that was not given makes way for one that was.
Result<> fit_flow(Workload& workload, const Options& options) {
  const Overrides& shape = options.shape;
  if (shape.inflight && workload.qos == mqtt::Qos::at_most_once)
    return Error{"--inflight needs --qos 1 or 2"};
  workload.payload_bytes =
      workload.expands ? document_bytes() : shape.payload_bytes.value_or(workload.payload_bytes);
  workload.messages_per_second = shape.rate.value_or(workload.messages_per_second);
  // A lone publisher could not reach a high rate with one message a write.
  if (options.sweeps || shape.rate)
    workload.messages_per_write = std::max(workload.messages_per_write, kMaxGatheredMessages);
  const std::size_t batch = shape.batch.value_or(1);
  workload.window_messages = shape.window.value_or(
      std::max({default_window(workload), batch, shape.inflight.value_or(1)}));
  workload.max_unacknowledged = shape.inflight.value_or(
      workload.stores() ? workload.window_messages : std::max(workload.max_unacknowledged, batch));
  const std::size_t room = workload.qos == mqtt::Qos::at_most_once
                               ? workload.window_messages
                               : std::min(workload.window_messages, workload.max_unacknowledged);
  if (batch > room) return Error{"--batch is more than --window or --inflight allows"};
  workload.messages_per_write = shape.batch.value_or(std::min(workload.messages_per_write, room));
  if (workload.messages_per_write * workload.payload_bytes > kMaxWriteBytes)
    return Error{"one write would pass 256 MiB; lower --batch or --payload-bytes"};
  if (workload.is_shared && workload.publishers * workload.window_messages > kMaxCheckerEntries)
    return Error{"too many messages would be on their way to check; lower --window"};
  return {};
}

}  // namespace

Result<Workload> preset_named(std::string_view name) {
  for (const Workload& preset : presets()) {
    if (preset.name == name) return preset;
  }
  return Error{fmt::format("there is no scenario \"{}\"; --help lists them", name)};
}

Result<Workload> workload_for(const Options& options) {
  Result<Workload> workload = preset_named(options.scenario);
  if (!workload) return workload;
  for (std::size_t* count : {&workload->publishers, &workload->devices_per_publisher,
                             &workload->audiences, &workload->audience_size}) {
    shrink(*count, options.shape.scale);
  }
  if (!options.messages && workload->measure == Measure::consuming)
    return Error{"consume needs --messages: how many ingest had acknowledged in all"};
  for (const auto fit : {fit_client_ids, fit_routing, fit_protocol, fit_flow}) {
    if (Result<> fitted = fit(*workload, options); !fitted) return fitted.error();
  }
  return workload;
}

}  // namespace switchyard::bench
