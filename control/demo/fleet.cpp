#include "control/demo/fleet.h"

#include <poll.h>

#include <cmath>
#include <deque>
#include <thread>

#include "control/demo/mqtt_connection.h"

namespace switchyard::demo {
namespace {

// The fleet acts in steps, so that neither it nor the broker wakes for each message.
constexpr Duration kStep = std::chrono::milliseconds(50);
constexpr Duration kTimeWithSignal = std::chrono::seconds(4);

struct FleetState {
  const io::Endpoint& broker;
  const std::string& password;
  Random random;
  Instant now;
  double rate_factor =
      1;  // The rates rise and fall with it, so that the plots have something to show.
};

class RunningDevice {
 public:
  explicit RunningDevice(Device device) : device_(std::move(device)) {}

  int descriptor() const { return connection_.descriptor(); }

  void listen(Instant now) {
    connection_.read([&](const mqtt::Publish& message) {
      if (message.qos == mqtt::Qos::at_most_once) return;
      const bool refuses = !device_.refuses_payload.empty() &&
                           message.payload.find(device_.refuses_payload) != Bytes::npos;
      owed_.push_back({now + device_.handling, message.packet_id,
                       refuses ? mqtt::Reason::unspecified_error : mqtt::Reason::success});
    });
  }

  void act(FleetState& fleet) {
    if (!connection_.is_open() && fleet.now >= return_at_) connect(fleet);
    if (!connection_.is_open()) return;
    return_at_ = fleet.now + device_.absence;
    for (; !owed_.empty() && owed_.front().due <= fleet.now; owed_.pop_front())
      connection_.acknowledge(owed_.front().packet_id, owed_.front().reason);
    if (device_.compose && fleet.now >= speak_at_) speak(fleet);
    connection_.flush();
    if (device_.behaviour == Device::Behaviour::visits && connection_.is_subscribed())
      connection_.disconnect();
    if (device_.behaviour == Device::Behaviour::loses_signal &&
        fleet.now >= opened_at_ + kTimeWithSignal)
      connection_.drop();
  }

 private:
  struct Acknowledgement {
    Instant due;
    std::uint16_t packet_id;
    mqtt::Reason reason;
  };

  void connect(const FleetState& fleet) {
    const bool knows_password = device_.behaviour != Device::Behaviour::forgets_password;
    connection_.open(
        fleet.broker,
        {device_.client_id, device_.username, knows_password ? fleet.password : "forgotten"},
        device_.behaviour == Device::Behaviour::visits);
    for (const std::string& filter : device_.filters) connection_.subscribe(filter, device_.qos);
    owed_.clear();
    opened_at_ = fleet.now;
    return_at_ = fleet.now + device_.absence;
  }

  void speak(FleetState& fleet) {
    const Message message = device_.compose(messages_++, fleet.random);
    connection_.publish({message.topic, message.payload, message.qos, message.retain});
    const double stretch =
        std::uniform_real_distribution(0.7, 1.3)(fleet.random) / fleet.rate_factor;
    speak_at_ = fleet.now + std::chrono::duration_cast<Duration>(device_.period * stretch);
  }

  Device device_;
  MqttConnection connection_;
  std::deque<Acknowledgement> owed_;  // The broker's max_inflight bounds them.
  std::uint64_t messages_ = 0;
  Instant opened_at_;
  Instant return_at_;
  Instant speak_at_;
};

}  // namespace

void run_fleet(const io::Endpoint& broker, const std::string& password,
               const std::stop_token& stop) {
  std::deque<RunningDevice> devices;
  for (Device& device : all_devices()) devices.emplace_back(std::move(device));
  std::vector<pollfd> sockets(devices.size());
  FleetState fleet{broker, password};
  for (const Instant start = SteadyClock().now(); !stop.stop_requested();
       std::this_thread::sleep_for(kStep)) {
    fleet.now = SteadyClock().now();
    const double seconds = std::chrono::duration<double>(fleet.now - start).count();
    fleet.rate_factor = 1 + 0.3 * std::sin(seconds / 7) + 0.15 * std::sin(seconds / 2.3);
    for (std::size_t index = 0; index < devices.size(); ++index)
      sockets[index] = {devices[index].descriptor(), POLLIN, 0};
    poll(sockets.data(), sockets.size(), 0);
    for (std::size_t index = 0; index < devices.size(); ++index) {
      if (sockets[index].revents != 0) devices[index].listen(fleet.now);
      devices[index].act(fleet);
    }
  }
}

}  // namespace switchyard::demo
