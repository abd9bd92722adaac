// A scene with one stream, s/t, which records "t/#", and its named subscriptions. The test plays
// the control plane.
#pragma once

#include "dataplane/streaming/named_tasks.h"
#include "tests/sim/guarded_scene.h"
#include "tests/sim/stream_scene.h"

namespace switchyard::testing {

using Type = stream::SubscriptionType;

inline constexpr std::uint64_t kNamedSeeds = 4;

// One user property of each message that a client has had.
inline std::vector<std::string> attributes(const Client& client, Bytes name) {
  std::vector<std::string> values;
  for (const Letter& letter : client.letters)
    values.emplace_back(mqtt::find_user_property(letter.properties, name).value_or(""));
  return values;
}
inline stream::Subscription::DeadLetterPolicy dead_letter(Bytes topic, std::uint32_t attempts) {
  return {template_of(topic), attempts};
}

class Named {
 public:
  static constexpr const char* kFilter = "$sub/s/t/sub";

  Named(Scenario& scene, stream::Subscription first, std::uint32_t partitions = 1) : scene_(scene) {
    stream = stream_on({"t/#"}, partitions);
    stream.space = "s";
    stream.name = "t";
    stream.id = put_stream(scene, stream);
    add("sub", std::move(first));
  }

  void add(const std::string& name, stream::Subscription subscription) {
    change_directory(scene_, [&](stream::Directory& directory) {
      // So that its owner is any of the shards.
      subscription.id = directory.last_id +=
          static_cast<std::uint32_t>(scene_.random.between(1, 3));
    });
    subscription.name = name;
    stream.subscriptions[name] = std::make_shared<stream::Subscription>(std::move(subscription));
    install();
  }
  template <typename Change>
  void change(Change change) {
    auto changed = std::make_shared<stream::Subscription>(*stream.subscriptions.at("sub"));
    change(*changed);
    stream.subscriptions["sub"] = changed;
    install();
  }
  void install() { put_stream(scene_, stream); }
  void grow(std::uint32_t more) {
    testing::grow(scene_, stream.id, stream.partitions() + more);
    stream = stream_of(scene_, stream.id);
  }
  // On a number of shards drawn from the seed.
  void restart(bool cuts_power) {
    cuts_power ? scene_.cut_power() : scene_.stop();
    start_again(scene_);
    producer_ = nullptr;
  }

  void send(const std::vector<std::string>& payloads, const std::string& key = {}) {
    for (const std::string& payload : payloads)
      producer().publish({"t/a", payload, 1, false, key.empty() ? "" : user_property("key", key)});
    scene_.settle();
  }
  Client& producer() { return *(producer_ != nullptr ? producer_ : producer_ = &scene_.connect()); }
  Client& consumer(Client::Options options = {}) {
    return scene_.subscribe(scene_.connect(std::move(options)), {kFilter}, 1);
  }
  // One that answers only when it is told to.
  Client& holder(Client::Options options = {}) {
    Client& client = scene_.connect(std::move(options));
    client.acknowledges = false;
    return scene_.subscribe(client, {kFilter}, 1);
  }
  void answer(Client& client, std::size_t letter, Reason reason = Reason::success) {
    client.acknowledge(client.letters.at(letter), reason);
    scene_.settle();
  }
  void refuse_last(Client& client) {
    answer(client, client.letters.size() - 1, Reason::unspecified_error);
  }

  stream::SubscriptionId id() const { return stream.subscriptions.at("sub")->id; }
  const stream::SubscriptionGauge& gauge() {
    scene_.advance(300ms);
    return *stream.subscriptions.at("sub")->gauge;
  }
  // Runs one of the owner's tasks to its end.
  template <typename T, typename... Parameters, typename... Arguments>
  T ask(Task (*make)(stream::SubscriptionId, Parameters...), Arguments... arguments) {
    Result<T> result;
    scene_.run_on(stream::owner_of(id(), scene_.fabric().shards()),
                  make(id(), arguments..., result));
    return *result;
  }
  using Items = std::optional<std::vector<stream::Pulled>>;
  Items pull(std::size_t most, Duration wait = {}) { return ask<Items>(command::pull, most, wait); }
  std::size_t acknowledge(const std::vector<std::uint64_t>& ids) {
    return ask<std::size_t>(command::acknowledge, ids);
  }
  void seek(const std::vector<std::optional<std::uint64_t>>& offsets) {
    ask<std::monostate>(command::seek, offsets);
  }
  std::vector<stream::DeadLetter> dead(std::uint64_t from = 0, std::size_t limit = 1000) {
    return ask<std::vector<stream::DeadLetter>>(command::list_dead, from, limit);
  }
  std::uint64_t redrive() { return ask<std::uint64_t>(command::redrive); }

  stream::Stream stream;

 private:
  Scenario& scene_;
  Client* producer_ = nullptr;
};

template <typename Body>
void simulate_named(Body body) {
  simulate(kNamedSeeds, unchanged, body);
}

}  // namespace switchyard::testing
