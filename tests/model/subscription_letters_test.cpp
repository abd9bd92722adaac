// Dead letters under seeks, redrives, purges, a limit and restarts, against two plain sets: what is
// still to be delivered, and what is dead.
#include <gmock/gmock.h>

#include <set>

#include "tests/model/subscription_rig.h"
#include "tests/support/seeds.h"

namespace switchyard::stream {
namespace {

using namespace std::chrono_literals;
using testing::Random;

class LettersModel : public Rig {
 public:
  LettersModel(SubscriptionType type, Random& random)
      : Rig(type, static_cast<std::uint32_t>(random.between(1, 3)),
            {.tracked = random.between(8, 200),
             .tracked_idle = 8,
             .payload_bytes = random.between(0, 3000),
             .indexed_letters = random.between(1, 60),
             .read_bytes = static_cast<std::uint32_t>(random.between(1, 400))}),
        random_(random) {
    definition.dead_letter = {.max_attempts = 1};
    redefine();
  }

  void step() {
    switch (random_.below(12)) {
      case 0:
      case 1: publish(); break;
      case 2: seek(); break;
      case 3: redrive(); break;
      case 4: purge(); break;
      case 5: restart(machine->take_cursor().encode()); break;
      case 6: pass(6s); break;
      case 7: refuse_while_full(); break;
      default: consume(random_.between(1, 20));
    }
    run();
    EXPECT_THAT(kept(), ::testing::UnorderedElementsAreArray(dead_));
    EXPECT_GE(gauge().backlog.get(), owed_.size());
  }

  void finish() {
    consume(SIZE_MAX);
    EXPECT_THAT(owed_, ::testing::IsEmpty());
    EXPECT_EQ(gauge().backlog.get() + gauge().lost.get(), 0);
  }

 private:
  using Id = std::pair<std::uint32_t, std::uint64_t>;

  void publish() {
    const auto partition = static_cast<std::uint32_t>(random_.below(logs.size()));
    for (std::size_t left = random_.between(1, 8); left != 0; --left) {
      owed_.emplace(partition, logs[partition].end);
      append(partition, entry(""));
    }
  }

  void seek() {
    std::vector<std::optional<std::uint64_t>> offsets(logs.size());
    for (std::uint32_t partition = 0; partition < logs.size(); ++partition) {
      if (random_.one_in(3)) continue;
      const std::uint64_t end = logs[partition].end;
      const std::uint64_t to = random_.one_in(3) ? 0 : random_.below(end + 1);
      offsets[partition] = to;
      std::erase_if(owed_, [&](const Id& each) { return each.first == partition; });
      for (std::uint64_t offset = to; offset < end; ++offset) owed_.emplace(partition, offset);
    }
    machine->seek(offsets);
  }

  void redrive() {
    machine->redrive(dead.point(dead.frames.size()));
    owed_.merge(dead_);
  }
  void purge() {
    EXPECT_TRUE(machine->purge(dead.point(dead.frames.size())));
    dead_.clear();
  }

  // Answers up to `most` deliveries, and gives those that it refused.
  std::vector<Id> answer_some(std::size_t most) {
    std::vector<Id> refused;
    const ConsumerId consumer = *machine->join({1, kMiB});
    for (run(); !sent.empty(); run()) {
      const Sent next = std::exchange(sent, {}).front();
      const auto found = owed_.find({next.partition, next.offset});
      if (found == owed_.end()) {
        ADD_FAILURE() << "offset " << next.offset << " was not to be delivered";
        break;
      }
      const bool refuses = random_.one_in(2);
      if (refuses) refused.push_back(*found);
      owed_.erase(found);
      if (--most == 0) machine->leave(consumer);
      machine->settle(consumer, next.tag, refuses ? Outcome::refused : Outcome::acknowledged);
    }
    if (most != 0) machine->leave(consumer);
    return refused;
  }
  void consume(std::size_t most) {
    for (const Id& each : answer_some(most)) dead_.insert(each);
  }

  void refuse_while_full() {
    has_room = false;
    const std::uint64_t before = dead.end;
    const std::vector<Id> refused = answer_some(5);
    if (random_.one_in(2)) restart(machine->take_cursor().encode());
    run();
    EXPECT_EQ(dead.end, before);
    EXPECT_EQ(gauge().exhausted.get(), refused.size());
    EXPECT_GE(gauge().backlog.get(), owed_.size() + refused.size());
    has_room = true;
    dead_.insert(refused.begin(), refused.end());
  }

  std::vector<Id> kept() {
    std::vector<Id> ids;
    for (const log::Frame& frame : std::span(dead.frames).subspan(machine->redriven().offset)) {
      for_each_message(kDeadLetters, frame,
                       [&](const LogLocation&, const MessageRef& message, const auto&) {
                         ids.emplace_back(message.partition, message.offset);
                         return true;
                       });
    }
    return ids;
  }

  Random& random_;
  std::multiset<Id> owed_;  // A message may be both replayed and redriven.
  std::set<Id> dead_;
};

TEST(SubscriptionLetters, ASeekCoversRedrivenOnesAndAMessageIsDeadOnce) {
  for (const SubscriptionType type : {SubscriptionType::exclusive, SubscriptionType::shared}) {
    testing::for_each_seed(25, [&](Random& random) {
      LettersModel model(type, random);
      for (int step = 0; step < 200 && !::testing::Test::HasFailure(); ++step) model.step();
      model.finish();
    });
  }
}

TEST(SubscriptionLetters, ASeekToTheOldestOffsetSparesThoseThatRetentionHasTaken) {
  for (const std::uint64_t to : {0, 3}) {
    Rig rig(SubscriptionType::shared, 1);
    rig.definition.dead_letter = {.max_attempts = 1};
    rig.redefine();
    rig.append(0, Rig::entry(""), 1, 4);
    const ConsumerId consumer = *rig.machine->join({10, kMiB});
    rig.run();
    rig.machine->leave(consumer);
    for (const Rig::Sent& each : std::exchange(rig.sent, {}))
      rig.machine->settle(consumer, each.tag, Outcome::refused);
    rig.run();
    rig.trim(0, 2);
    rig.machine->redrive(rig.dead.point(4));
    rig.machine->seek(std::vector{std::optional(to)});
    rig.machine->join({10, kMiB});
    rig.run();
    std::multiset<std::uint64_t> offsets;
    for (const Rig::Sent& each : rig.sent) offsets.insert(each.offset);
    EXPECT_EQ(offsets, (to == 0 ? std::multiset<std::uint64_t>{0, 1, 2, 3} : std::multiset{to}));
  }
}

TEST(SubscriptionLetters, PurgesBehindUnreadRedrivenLettersAreLimited) {
  Rig rig(SubscriptionType::shared, 1, {.purges = 2});
  rig.append(0, Rig::entry(""));
  std::vector<bool> answers;
  for (std::uint64_t end = 1; end < 6; end += 2) {
    rig.machine->redrive({end, end});
    answers.push_back(rig.machine->purge({end + 1, end + 1}));
  }
  EXPECT_THAT(answers, ::testing::ElementsAre(true, true, false));
  EXPECT_EQ(rig.machine->redriven().offset, 5);
}

TEST(SubscriptionLetters, ACursorOfVersion1StillOpens) {
  // No dead letters, one head at 2, no parked key, and offset 1 unacknowledged after two refusals.
  const std::string stored{1, 0, 0, 0, 0, 1, 2, 0, 0, 1, 3, 0, 1, 0, 0, 2, 2};
  Rig rig(SubscriptionType::shared, 1);
  rig.append(0, Rig::entry(""), 1, 3);
  rig.restart(stored);
  rig.machine->join({10, kMiB});
  rig.run();
  std::set<std::pair<std::uint64_t, std::uint32_t>> attempts;
  for (const Rig::Sent& each : rig.sent) attempts.emplace(each.offset, each.attempt);
  EXPECT_THAT(attempts, ::testing::ElementsAre(::testing::Pair(1, 3), ::testing::Pair(2, 1)));
}

}  // namespace
}  // namespace switchyard::stream
