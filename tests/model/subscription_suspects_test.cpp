// Consumers that work through their messages in order, and crash or hang at certain ones. Only
// those may become dead letters.
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "tests/model/subscription_rig.h"
#include "tests/support/seeds.h"

namespace switchyard::stream {
namespace {

using namespace std::chrono_literals;
using testing::Random;

constexpr SubscriptionType kEachType[] = {SubscriptionType::exclusive, SubscriptionType::failover,
                                          SubscriptionType::shared, SubscriptionType::key_shared};

enum class Trouble : std::uint8_t { crashes, hangs, pulls_and_crashes };

class PoisonModel : public Rig {
 public:
  using Ids = std::set<std::pair<std::uint32_t, std::uint64_t>>;

  PoisonModel(SubscriptionType type, Trouble trouble, Random& random)
      : Rig(type, static_cast<std::uint32_t>(random.between(1, 3))), random_(random),
        trouble_(trouble),
        most_workers_(type == SubscriptionType::exclusive ? 1 : random.between(1, 3)) {
    definition.ack_deadline = 2s;
    definition.least_retry = 1ms * random.below(100);
    definition.most_retry = 400ms;
    definition.dead_letter = {.max_attempts = static_cast<std::uint32_t>(random.between(1, 4))};
    redefine();
  }

  void publish() {
    for (std::size_t left = random_.between(1, 15); left != 0; --left) {
      const std::string key(random_.one_in(4) ? 0 : 1, "abcdef"[random_.below(6)]);
      const auto partition = static_cast<std::uint32_t>(
          key.empty() ? random_.below(logs.size()) : hash_of_key(key) % logs.size());
      (random_.one_in(7) ? poison : wholesome).emplace(partition, logs[partition].end);
      append(partition, entry(key));
    }
  }

  void step() {
    trouble_ == Trouble::pulls_and_crashes ? pull() : consume();
    pass(100ms);
    if (!random_.one_in(200)) return;
    workers_.clear();
    stalled.clear();
    restart(machine->take_cursor().encode());
  }

  Ids poison;
  Ids wholesome;
  Ids processed;
  Ids dead_lettered;

 private:
  struct Worker {
    std::deque<Sent> held;
    bool is_hung = false;
  };

  // False when it meets poison.
  bool work_through(std::deque<Sent>& held) {
    for (; !held.empty(); held.pop_front()) {
      const Sent& next = held.front();
      if (poison.contains({next.partition, next.offset})) return false;
      if (machine->settle(next.consumer, next.tag, Outcome::acknowledged))
        processed.emplace(next.partition, next.offset);
    }
    return true;
  }

  void pull() {
    ASSERT_TRUE(machine->grant_puller({static_cast<std::uint32_t>(random_.between(1, 20)), kMiB}));
    run();
    machine->leave(kPuller);
    std::deque<Sent> items(sent.begin(), sent.end());
    sent.clear();
    work_through(items);
  }

  void consume() {
    if (workers_.size() < most_workers_)
      workers_[*machine->join({static_cast<std::uint32_t>(random_.between(1, 100)), kMiB})];
    run();
    for (const Sent& each : std::exchange(sent, {}))
      workers_.at(each.consumer).held.push_back(each);
    std::set<ConsumerId> gone;
    for (auto& [id, worker] : workers_) {
      if (worker.is_hung || work_through(worker.held)) continue;
      worker.is_hung = true;
      if (trouble_ == Trouble::crashes) gone.insert(id);
    }
    for (const ConsumerId id : std::exchange(stalled, {})) gone.insert(id);
    for (const ConsumerId id : gone) {
      machine->leave(id);
      for (const Sent& each : workers_.at(id).held)
        machine->settle(id, each.tag, Outcome::disconnected);
      workers_.erase(id);
    }
  }

  bool add_dead_letter(const MessageRef& message, std::uint32_t attempts, Outcome last) override {
    EXPECT_TRUE(dead_lettered.emplace(message.partition, message.offset).second);
    EXPECT_GE(attempts, definition.dead_letter->max_attempts);
    return Rig::add_dead_letter(message, attempts, last);
  }

  Random& random_;
  const Trouble trouble_;
  const std::size_t most_workers_;
  std::map<ConsumerId, Worker> workers_;
};

void check_poison(Trouble trouble) {
  for (const SubscriptionType type : kEachType) {
    testing::for_each_seed(15, [&](Random& random) {
      PoisonModel model(type, trouble, random);
      for (int step = 0; step < 60; ++step) {
        if (random.one_in(12)) model.publish();
        model.step();
      }
      for (int step = 0; step < 20'000 && model.gauge().backlog.get() != 0; ++step) model.step();
      EXPECT_EQ(model.dead_lettered, model.poison);
      EXPECT_EQ(model.processed, model.wholesome);
    });
  }
}

TEST(SubscriptionSuspects, OnlyWhatCrashesItsConsumerDies) { check_poison(Trouble::crashes); }
TEST(SubscriptionSuspects, OnlyWhatHangsItsConsumerDies) { check_poison(Trouble::hangs); }
TEST(SubscriptionSuspects, OnlyWhatCrashesItsPullerDies) {
  check_poison(Trouble::pulls_and_crashes);
}

TEST(SubscriptionSuspects, AConsumerThatPassesOverMessagesIsNotSlowedDown) {
  Rig rig(SubscriptionType::shared, 1);
  rig.definition.ack_deadline = 1s;
  rig.definition.least_retry = 0s;
  rig.definition.dead_letter = {.max_attempts = 3};
  rig.redefine();
  rig.machine->join({100, kMiB});
  rig.append(0, Rig::entry("p") + Rig::entry("p"), 2);
  for (std::uint64_t round = 1; round <= 40; ++round) {
    rig.append(0, Rig::entry("o"));
    rig.run();
    for (const Rig::Sent& each : std::exchange(rig.sent, {})) {
      if (each.key == 'o') rig.machine->settle(each.consumer, each.tag, Outcome::acknowledged);
    }
    ASSERT_EQ(rig.gauge().acknowledged.get(), round);
    rig.pass(100ms);
  }
  EXPECT_EQ(rig.dead.end, 2);
  EXPECT_EQ(rig.gauge().redeliveries.get(), 4);
  EXPECT_THAT(rig.stalled, ::testing::IsEmpty());
}

TEST(SubscriptionSuspects, ABusyConsumerIsDrainedForASuspectWhileTheOthersGoOn) {
  Rig rig(SubscriptionType::shared, 1);
  rig.definition.least_retry = 1s;
  rig.definition.dead_letter = {.max_attempts = 3};
  rig.redefine();
  const auto deliveries = [&](std::uint32_t published) {
    for (std::uint32_t count = 0; count < published; ++count) rig.append(0, Rig::entry(""));
    rig.run();
    return std::exchange(rig.sent, {});
  };
  const ConsumerId crasher = *rig.machine->join({10, kMiB});
  const Rig::Sent suspect = deliveries(1).at(0);
  rig.machine->leave(crasher);
  rig.machine->settle(crasher, suspect.tag, Outcome::disconnected);
  rig.machine->join({10, kMiB});
  rig.machine->join({10, kMiB});
  const std::vector<Rig::Sent> held = deliveries(2);
  rig.pass(1s);
  const std::vector<Rig::Sent> later = deliveries(4);
  ASSERT_EQ(later.size(), 4);
  const Rig::Sent& last = held.at(held.at(0).consumer == later[0].consumer ? 1 : 0);
  for (const Rig::Sent& each : later) EXPECT_NE(each.consumer, last.consumer);
  rig.machine->settle(last.consumer, last.tag, Outcome::acknowledged);
  const Rig::Sent again = deliveries(0).at(0);
  EXPECT_EQ(std::tuple(again.offset, again.consumer), std::tuple(0, last.consumer));
}

}  // namespace
}  // namespace switchyard::stream
