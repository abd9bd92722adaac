// The shape of a run: who publishes to which topics, how, and who must receive them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "dataplane/mqtt/protocol.h"

namespace switchyard::bench {

// The broker must have these, or a client that does the same.
inline constexpr std::string_view kPathOnlyView = "map ?depot/ to fleet/<path(1)>";
inline constexpr std::string_view kExpandingView =
    "map ?depot/ to fleet/<path(1)>/<expand(/readings,/id)>";

// A region is one of these letters in a topic.
inline constexpr std::string_view kRegionNames =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

enum class Measure {
  messages,
  subscribing,
  idle_memory,
  client_memory,
  storing,          // Nobody subscribes, and a message counts when it is acknowledged.
  storing_latency,  // The same, one message at a time.
  consuming,        // Of what `storing` left. Its publishers do not connect.
  looking_up,       // One retained message among many, by subscribing to it again and again.
  connecting,       // One client after another connects, subscribes and leaves.
  reconnecting,     // All clients come back together.
};

enum class Routing {
  exact,       // Each topic has an audience that subscribes to it by name.
  by_region,   // Each audience subscribes to one region.
  everything,  // One audience subscribes to the whole fleet.
  by_device,   // Each device has a wildcard filter of its own, and topics are drawn at random.
};

// Each device has one topic, and one audience: the subscribers that must all get its messages, or
// that share them. Clients are numbered from 0, the subscribers first.
struct Workload {
  std::string_view name;
  std::string_view summary;
  Measure measure = Measure::messages;
  Routing routing = Routing::exact;
  mqtt::Qos qos = mqtt::Qos::at_most_once;
  std::size_t publishers = 1;
  std::size_t devices_per_publisher = 1;
  std::size_t audiences = 1;
  std::size_t audience_size = 1;
  // A publisher's devices belong to all the audiences in turn, and not to one.
  bool is_interleaved = false;
  bool is_shared = false;
  std::size_t messages_per_write = 1;
  // For each publisher: sent, and not yet received by all. Also the connections under way.
  std::size_t window_messages = 1;
  std::size_t max_unacknowledged = 256;
  std::size_t payload_bytes = 64;
  std::size_t messages_per_second = 0;  // 0: as many as the windows allow.
  mqtt::Version version = mqtt::Version::v311;
  mqtt::Version subscriber_version = mqtt::Version::v311;
  bool has_properties = false;
  bool retains = false;
  bool persistent_publishers = false;
  bool persistent_subscribers = false;
  bool uses_tls = false;
  bool uses_websocket = false;
  bool has_user_per_client = false;
  std::string_view view;  // That leads from what is published to what is received, if any.
  // A message is a JSON document, whose readings must reach its publisher's own subscriber.
  bool expands = false;

  bool stores() const { return measure == Measure::storing || measure == Measure::storing_latency; }
  bool is_durable() const { return stores() || measure == Measure::consuming; }
  std::size_t subscribers() const { return audiences * audience_size; }
  std::size_t clients() const {
    return subscribers() + (measure == Measure::consuming ? 0 : publishers);
  }
  std::size_t devices() const { return publishers * devices_per_publisher; }
  std::size_t deliveries_per_message() const { return is_shared ? 1 : audience_size; }
  std::size_t audiences_per_publisher() const {
    return is_interleaved && audiences != 0 ? audiences : 1;
  }
  bool is_persistent(std::size_t client) const {
    return client < subscribers() ? persistent_subscribers : persistent_publishers;
  }
  mqtt::Version version_of(std::size_t client) const {
    return client < subscribers() ? subscriber_version : version;
  }
  // Whether it uses anything of MQTT but its topics and acknowledgements.
  bool needs_mqtt() const;

  std::size_t audience_of(std::size_t device) const;
  std::vector<std::size_t> devices_of(std::size_t audience) const;
  char region_of(std::size_t device) const;
  // Such as "subscriber 3".
  std::string describe(std::size_t client) const;
};

}  // namespace switchyard::bench
