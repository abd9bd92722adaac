#include <fmt/core.h>

#include "bench/load/mqtt_protocol.h"
#include "bench/workload/relay_greeting.h"

namespace switchyard::bench {
namespace {

// The relay carries the very bytes that an MQTT broker would, but is told the routes up front.
class RelayProtocol final : public MqttProtocol {
 public:
  explicit RelayProtocol(const Workload& workload)
      : MqttProtocol(workload, {}),
        message_bytes_(MqttProtocol::message(Topics(workload).topic_of(0)).bytes.size()) {}

  std::string greeting(const Login& login) const override {
    const std::size_t client = login.client;
    const Workload& shape = workload();
    RelayGreeting greeting{static_cast<std::uint32_t>(client / shape.audience_size)};
    if (client >= shape.subscribers()) {
      const std::size_t device = (client - shape.subscribers()) * shape.devices_per_publisher;
      greeting = {static_cast<std::uint32_t>(shape.audience_of(device)),
                  static_cast<std::uint32_t>(message_bytes_)};
    }
    return std::string(bytes_of(greeting));
  }
  std::string subscribe(std::uint64_t /*request*/,
                        std::span<const std::string> /*filters*/) const override {
    return {};
  }
  Bytes ping() const override { return {}; }
  Bytes farewell() const override { return {}; }

 private:
  std::size_t message_bytes_;
};

}  // namespace

ProtocolResult make_relay_protocol(const Workload& workload) {
  if (workload.qos != mqtt::Qos::at_most_once || workload.is_interleaved ||
      workload.measure != Measure::messages) {
    return Error{fmt::format("the relay only copies bytes, so it cannot run {}", workload.name)};
  }
  return {std::make_unique<RelayProtocol>(workload)};
}

}  // namespace switchyard::bench
