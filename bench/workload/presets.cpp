#include "bench/workload/presets.h"

#include "dataplane/base/bytes.h"

namespace switchyard::bench {
namespace {

// A preset that differs from another in what `change` sets.
template <typename Change>
constexpr Workload variant(Workload base, std::string_view name, std::string_view summary,
                           Change change) {
  base.name = name;
  base.summary = summary;
  change(base);
  return base;
}

constexpr Workload kGateways{
    .name = "gateways",
    .summary = "16 publishers of 4,096 topics each, 4 subscribers, 64 a write",
    .routing = Routing::by_region,
    .publishers = 16,
    .devices_per_publisher = 4096,
    .audiences = 4,
    .messages_per_write = 64,
    .window_messages = 512};
constexpr Workload kProperties =
    variant(kGateways, "properties", "gateways on MQTT 5, with three properties", [](Workload& it) {
      it.version = it.subscriber_version = mqtt::Version::v5;
      it.has_properties = true;
    });
constexpr Workload kAcknowledged =
    variant(kGateways, "gateways-qos1", "gateways at QoS 1, 16 a write, 64 unacknowledged",
            [](Workload& it) {
              it.qos = mqtt::Qos::at_least_once;
              it.messages_per_write = 16;
              it.max_unacknowledged = 64;
              it.window_messages = 128;
            });
constexpr Workload kPersistent =
    variant(kAcknowledged, "persistent", "gateways-qos1 with persistent sessions",
            [](Workload& it) { it.persistent_publishers = it.persistent_subscribers = true; });
constexpr Workload kFleet{.name = "fleet",
                          .summary = "10,000 persistent devices over TLS, each a user, at QoS 1",
                          .routing = Routing::everything,
                          .qos = mqtt::Qos::at_least_once,
                          .publishers = 10'000,
                          .persistent_publishers = true,
                          .persistent_subscribers = true,
                          .uses_tls = true,
                          .has_user_per_client = true};
constexpr Workload kWildcards{
    .name = "wildcards",
    .summary = "1,000,000 filters on 100 clients, topics at random, 512 a write",
    .routing = Routing::by_device,
    .devices_per_publisher = 1'000'000,
    .audiences = 100,
    .is_interleaved = true,
    .messages_per_write = 512,
    .window_messages = 16'384};

constexpr Workload kPresets[] = {
    {.name = "run",
     .summary = "one publisher and one subscriber, for the flags to change",
     .routing = Routing::by_region,
     .window_messages = 1024},
    kGateways,
    kProperties,
    variant(kProperties, "websocket", "properties over WebSocket",
            [](Workload& it) { it.uses_websocket = true; }),
    variant(kGateways, "retain", "gateways with every message retained",
            [](Workload& it) { it.retains = true; }),
    kAcknowledged,
    variant(kAcknowledged, "shared", "gateways-qos1 into one shared group of 8",
            [](Workload& it) {
              it.routing = Routing::everything;
              it.audiences = 1;
              it.audience_size = 8;
              it.is_shared = true;
            }),
    kPersistent,
    variant(kPersistent, "persistent-qos2", "the same at QoS 2",
            [](Workload& it) { it.qos = mqtt::Qos::exactly_once; }),
    {.name = "retained-one",
     .summary = "subscribe to one of 65,536 retained topics by wildcards, and unsubscribe",
     .measure = Measure::looking_up,
     .publishers = 16,
     .devices_per_publisher = 4096,
     .retains = true},
    {.name = "large",
     .summary = "4 pairs, 128 KiB a message",
     .publishers = 4,
     .audiences = 4,
     .window_messages = 8,
     .payload_bytes = 128 * kKiB},
    {.name = "commands",
     .summary = "1 publisher to 10,000 connections with a filter each, at QoS 1",
     .qos = mqtt::Qos::at_least_once,
     .devices_per_publisher = 10'000,
     .audiences = 10'000,
     .is_interleaved = true,
     .messages_per_write = 64,
     .window_messages = 512},
    {.name = "connects",
     .summary = "connect, subscribe and disconnect, one client after another",
     .measure = Measure::connecting},
    kFleet,
    variant(kFleet, "storm", "the devices of fleet all reconnect, 100 under way at a time",
            [](Workload& it) {
              it.measure = Measure::reconnecting;
              it.audiences = 0;
              it.window_messages = 100;
            }),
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
    kWildcards,
    {.name = "devices",
     .summary = "10,000 connections, one message a write, one subscriber",
     .routing = Routing::everything,
     .publishers = 10'000},
    {.name = "latency",
     .summary = "one pair at a fixed rate, timed from when each message was due",
     .window_messages = 16'384,
     .messages_per_second = 10'000},
    variant(kWildcards, "subscribe",
            "subscribes a second and bytes a filter, for the filters of wildcards",
            [](Workload& it) { it.measure = Measure::subscribing; }),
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
     .is_interleaved = true,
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

}  // namespace

std::span<const Workload> presets() { return kPresets; }

}  // namespace switchyard::bench
