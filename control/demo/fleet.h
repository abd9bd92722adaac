// Runs the devices against one broker, as real MQTT clients, on the calling thread.
#pragma once

#include <stop_token>

#include "control/demo/devices.h"

namespace switchyard::demo {

// Every user has `password`. Returns soon after the stop is asked for, with all connections closed.
void run_fleet(const io::Endpoint& broker, const std::string& password,
               const std::stop_token& stop);

}  // namespace switchyard::demo
