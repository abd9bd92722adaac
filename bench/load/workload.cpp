#include "bench/load/workload.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/load/documents.h"
#include "dataplane/base/bytes.h"

namespace switchyard::bench {
namespace {

constexpr std::size_t kRegions = 10;
constexpr std::size_t kMaxChosenPairs = 1000;
// A default window keeps no more than this on its way to one subscriber.
constexpr std::size_t kQueueBudgetBytes = 8 * kMiB;
constexpr std::size_t kMaxFramingBytes = 64;

constexpr Workload kWorkloads[] = {
    {.name = "pairs",
     .summary = "16 publishers to 16 subscribers, 256 messages a write",
     .publishers = 16,
     .audiences = 16,
     .messages_per_write = 256,
     .window_messages = 4096},
    {.name = "qos1",
     .summary = "the same at QoS 1, 64 a write, 256 unacknowledged",
     .qos = mqtt::Qos::at_least_once,
     .publishers = 16,
     .audiences = 16,
     .messages_per_write = 64,
     .window_messages = 512},
    {.name = "fanin",
     .summary = "100 publishers, 102,400 topics, 5 wildcard subscribers",
     .routing = Routing::by_region,
     .publishers = 100,
     .devices_per_publisher = 1024,
     .audiences = 5,
     .messages_per_write = 256,
     .window_messages = 512},
    {.name = "fanout",
     .summary = "1 publisher to 200 subscribers, 128 a write",
     .audience_size = 200,
     .messages_per_write = 128,
     .window_messages = 1024},
    {.name = "wildcards",
     .summary = "1,000,000 filters on 100 clients, topics at random, 512 a write",
     .routing = Routing::by_device,
     .devices_per_publisher = 1'000'000,
     .audiences = 100,
     .messages_per_write = 512,
     .window_messages = 16'384},
    {.name = "devices",
     .summary = "10,000 connections, one message a write, one subscriber",
     .routing = Routing::everything,
     .publishers = 10'000},
    {.name = "latency",
     .summary = "one pair at a fixed rate, timed from when each message was due",
     .measure = Measure::latency,
     .window_messages = 16'384},
    {.name = "subscribe",
     .summary = "subscribes a second and bytes a filter, for the filters of wildcards",
     .measure = Measure::subscribing,
     .routing = Routing::by_device,
     .devices_per_publisher = 1'000'000,
     .audiences = 100,
     .messages_per_write = 512,
     .window_messages = 16'384},
    {.name = "idle",
     .summary = "bytes a connection, for 10,000 that do nothing",
     .measure = Measure::idle_memory,
     .publishers = 10'000,
     .audiences = 0},
    {.name = "million",
     .summary = "bytes a client, for 1,000,000 that each subscribe and get a message",
     .measure = Measure::client_memory,
     .devices_per_publisher = 1'000'000,
     .audiences = 1'000'000,
     .messages_per_write = 250,
     .window_messages = 1000},
    {.name = "expand",
     .summary = "8 pairs, 1,024 topics, JSON documents that a view splits into 10 messages each",
     .routing = Routing::by_region,
     .publishers = 8,
     .devices_per_publisher = 128,
     .audiences = 8,
     .messages_per_write = 32,
     .window_messages = 256,
     .view = kExpandingView,
     .expands = true},
    {.name = "ingest",
     .summary = "16 publishers into a stream at QoS 1, 64 a write, 256 unacknowledged",
     .measure = Measure::storing,
     .routing = Routing::everything,
     .qos = mqtt::Qos::at_least_once,
     .publishers = 16,
     .audiences = 0,
     .messages_per_write = 64,
     .window_messages = 256},
    {.name = "commit",
     .summary = "one publish at a time into a stream, timed to its acknowledgement",
     .measure = Measure::storing_latency,
     .routing = Routing::everything,
     .qos = mqtt::Qos::at_least_once,
     .audiences = 0},
    {.name = "consume",
     .summary = "one consumer takes and acknowledges the --messages that ingest stored",
     .measure = Measure::consuming,
     .routing = Routing::everything,
     .qos = mqtt::Qos::at_least_once,
     .publishers = 16},
};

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
  if (workload.routing != Routing::exact || workload.publishers == 1) {
    return Error{"--publisher-ids and --subscriber-ids are for pairs and qos1"};
  }
  if (publishers != 0 && subscribers != 0 && publishers != subscribers) {
    return Error{
        fmt::format("there are {} publisher ids and {} subscriber ids; a pair needs one "
                    "of each",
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

Result<> fit_view(Workload& workload, const Options& options) {
  if (options.retain && !workload.expands) return Error{"--retain is for expand"};
  if (options.through_view && workload.measure != Measure::throughput &&
      workload.measure != Measure::latency)
    return Error{"--through-view is for the scenarios that measure live messages"};
  if (options.through_view && !workload.expands) workload.view = kPathOnlyView;
  if (!workload.view.empty() && options.protocol != "mqtt") return Error{"views need MQTT"};
  if (workload.expands && options.payload_bytes != Options().payload_bytes)
    return Error{"--payload-bytes is not for expand, whose documents have one size"};
  return {};
}

std::size_t default_window(const Workload& workload) {
  const std::size_t feeders =
      std::max<std::size_t>(1, workload.publishers / std::max<std::size_t>(1, workload.audiences));
  const std::size_t fits =
      kQueueBudgetBytes / (feeders * (workload.payload_bytes + kMaxFramingBytes));
  return std::clamp<std::size_t>(fits, 1, workload.window_messages);
}

}  // namespace

std::size_t Workload::audience_of(std::size_t device) const {
  return (routing == Routing::by_region ? device / devices_per_publisher : device) %
         std::max<std::size_t>(audiences, 1);
}

std::size_t Workload::region_of(std::size_t device) const {
  if (routing == Routing::by_region) return audience_of(device);
  return (routing == Routing::by_device ? device / audiences : device) % kRegions;
}

std::string Workload::describe(std::size_t client) const {
  if (client < subscribers()) return fmt::format("subscriber {}", client);
  return fmt::format("publisher {}", client - subscribers());
}

std::span<const Workload> workloads() { return kWorkloads; }

Result<Workload> workload_for(const Options& options) {
  const auto* found = std::find_if(std::begin(kWorkloads), std::end(kWorkloads),
                                   [&](const auto& each) { return each.name == options.scenario; });
  if (found == std::end(kWorkloads)) {
    return Error{fmt::format("there is no scenario \"{}\"; --help lists them", options.scenario)};
  }
  Workload workload = *found;
  for (std::size_t* count : {&workload.publishers, &workload.devices_per_publisher,
                             &workload.audiences, &workload.audience_size}) {
    shrink(*count, options.scale);
  }
  if (Result<> fitted = fit_client_ids(workload, options); !fitted) return fitted.error();
  if (options.messages && workload.measure != Measure::storing &&
      workload.measure != Measure::consuming)
    return Error{"--messages is for ingest and consume"};
  if (!options.messages && workload.measure == Measure::consuming)
    return Error{"consume needs --messages: how many ingest had acknowledged in all"};
  if (options.persistent && (workload.qos == mqtt::Qos::at_most_once || workload.stores() ||
                             options.protocol != "mqtt" || options.version == mqtt::Version::v5))
    return Error{"--persistent is for qos1 and consume, over MQTT 3.1.1"};
  if (Result<> fitted = fit_view(workload, options); !fitted) return fitted.error();
  workload.payload_bytes = workload.expands ? document_bytes() : options.payload_bytes;
  workload.window_messages = options.window_messages.value_or(default_window(workload));
  workload.messages_per_write = std::min(workload.messages_per_write, workload.window_messages);
  return workload;
}

}  // namespace switchyard::bench
