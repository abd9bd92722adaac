#include "control/demo/fleet.h"

#include <poll.h>

#include <cmath>
#include <deque>
#include <thread>

#include "control/demo/link.h"

namespace switchyard::demo {
namespace {

// The fleet acts in steps, so that neither it nor the broker wakes for each message.
constexpr Duration kStep = std::chrono::milliseconds(50);
constexpr Duration kTimeWithSignal = std::chrono::seconds(4);

struct Scene {
  const io::Endpoint& broker;
  const std::string& password;
  Dice dice;
  Instant now;
  double bustle = 1;  // The rates rise and fall with it, so that the plots have something to show.
};

class Player {
 public:
  explicit Player(Actor actor) : actor_(std::move(actor)) {}

  int descriptor() const { return link_.descriptor(); }

  void listen(Instant now) {
    link_.read([&](const mqtt::Publish& message) {
      if (message.qos == mqtt::Qos::at_most_once) return;
      const bool refuses = !actor_.refuses_payload.empty() &&
                           message.payload.find(actor_.refuses_payload) != Bytes::npos;
      owed_.push_back({now + actor_.handling, message.packet_id,
                       refuses ? mqtt::Reason::unspecified_error : mqtt::Reason::success});
    });
  }

  void act(Scene& scene) {
    if (!link_.is_open() && scene.now >= return_at_) connect(scene);
    if (!link_.is_open()) return;
    return_at_ = scene.now + actor_.absence;
    for (; !owed_.empty() && owed_.front().due <= scene.now; owed_.pop_front())
      link_.acknowledge(owed_.front().packet_id, owed_.front().reason);
    if (actor_.compose && scene.now >= speak_at_) speak(scene);
    link_.flush();
    if (actor_.habit == Actor::Habit::visits && link_.is_subscribed()) link_.disconnect();
    if (actor_.habit == Actor::Habit::loses_signal && scene.now >= opened_at_ + kTimeWithSignal)
      link_.drop();
  }

 private:
  struct Acknowledgement {
    Instant due;
    std::uint16_t packet_id;
    mqtt::Reason reason;
  };

  void connect(const Scene& scene) {
    const bool knows_password = actor_.habit != Actor::Habit::forgets_password;
    link_.open(scene.broker,
               {actor_.client_id, actor_.username, knows_password ? scene.password : "forgotten"},
               actor_.habit == Actor::Habit::visits);
    for (const std::string& filter : actor_.filters) link_.subscribe(filter, actor_.qos);
    owed_.clear();
    opened_at_ = scene.now;
    return_at_ = scene.now + actor_.absence;
  }

  void speak(Scene& scene) {
    const Message message = actor_.compose(messages_++, scene.dice);
    link_.publish({message.topic, message.payload, message.qos, message.retain});
    const double stretch = std::uniform_real_distribution(0.7, 1.3)(scene.dice) / scene.bustle;
    speak_at_ = scene.now + std::chrono::duration_cast<Duration>(actor_.period * stretch);
  }

  Actor actor_;
  Link link_;
  std::deque<Acknowledgement> owed_;  // The broker's max_inflight bounds them.
  std::uint64_t messages_ = 0;
  Instant opened_at_;
  Instant return_at_;
  Instant speak_at_;
};

}  // namespace

void run_fleet(const io::Endpoint& broker, const std::string& password,
               const std::stop_token& stop) {
  std::deque<Player> players;
  for (Actor& actor : cast()) players.emplace_back(std::move(actor));
  std::vector<pollfd> sockets(players.size());
  Scene scene{broker, password};
  for (const Instant start = SteadyClock().now(); !stop.stop_requested();
       std::this_thread::sleep_for(kStep)) {
    scene.now = SteadyClock().now();
    const double seconds = std::chrono::duration<double>(scene.now - start).count();
    scene.bustle = 1 + 0.3 * std::sin(seconds / 7) + 0.15 * std::sin(seconds / 2.3);
    for (std::size_t index = 0; index < players.size(); ++index)
      sockets[index] = {players[index].descriptor(), POLLIN, 0};
    poll(sockets.data(), sockets.size(), 0);
    for (std::size_t index = 0; index < players.size(); ++index) {
      if (sockets[index].revents != 0) players[index].listen(scene.now);
      players[index].act(scene);
    }
  }
}

}  // namespace switchyard::demo
