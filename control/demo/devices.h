// Who is in the demo's fleet, a parcel carrier's, and what each of them says. Any thread.
#pragma once

#include <random>
#include <vector>

#include "dataplane/api/client.h"

namespace switchyard::demo {

using Random = std::minstd_rand;

struct Message {
  std::string topic;
  std::string payload;
  mqtt::Qos qos = mqtt::Qos::at_most_once;
  bool retain = false;
};

struct Device {
  enum class Behaviour : std::uint8_t {
    stays,
    loses_signal,      // Its connection breaks, and it is away for a while.
    visits,            // It subscribes and leaves, so that its session's queue fills.
    forgets_password,  // It is never admitted.
  };

  std::string client_id;
  std::string username;
  Behaviour behaviour = Behaviour::stays;
  Duration absence = std::chrono::seconds(3);  // Before it connects again.

  // It is given the number of the message, from 0.
  std::function<Message(std::uint64_t number, Random& random)> compose;
  Duration period{};  // On average.

  std::vector<std::string> filters;
  mqtt::Qos qos = mqtt::Qos::at_most_once;
  Duration handling{};          // How long it takes to acknowledge a message.
  std::string refuses_payload;  // It refuses those that hold this text.
};

std::vector<Device> all_devices();

}  // namespace switchyard::demo
