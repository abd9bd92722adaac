// A subscription of each type against a list of its messages, with consumers that join, leave,
// stall and refuse, while partitions grow and the cursor is stored and reloaded.
#include <map>

#include "tests/model/subscription_rig.h"
#include "tests/support/seeds.h"

namespace switchyard::stream {
namespace {

using namespace std::chrono_literals;
using testing::Random;

// Small enough that a few hundred messages meet every one.
MemoryLimits tight_limits(Random& random) {
  if (random.one_in(4)) return {};
  return {.tracked = random.between(8, 200),
          .tracked_idle = 8,
          .ahead = random.between(2, 30),
          .payload_bytes = random.between(0, 3000),
          .behind_stuck_key = random.between(2, 4),
          .parked_keys = random.between(1, 8),
          .read_bytes = static_cast<std::uint32_t>(random.between(1, 400))};
}

class SubscriptionModel : public Rig {
 public:
  SubscriptionModel(SubscriptionType type, Random& random)
      : Rig(type, static_cast<std::uint32_t>(random.between(1, 3)), tight_limits(random)),
        random_(random) {
    definition.ack_deadline = 2s;
    definition.least_retry = 50ms;
    definition.most_retry = 400ms;
    EXPECT_FALSE(definition.topics.add("!other"));
    if (random.one_in(2)) definition.dead_letter = {.max_attempts = 3};
    redefine();
  }

  void step() {
    switch (random_.below(16)) {
      case 0:
      case 1: publish(); break;
      case 2: pass_time(1ms * random_.below(random_.one_in(10) ? 3000 : 80)); break;
      case 3: change_members(); break;
      case 4: do_something_rare(); break;
      case 5:
      case 6:
      case 7:
      case 8:
        if (!fetches.empty()) answer(random_.below(fetches.size()));
        break;
      default:
        if (!clients_.empty()) reply(pick_client(), random_.one_in(5));
    }
    if (random_.one_in(2)) advance();
  }

  // With one good consumer, nothing may be left.
  void finish() {
    redefine();
    while (!clients_.empty()) disconnect(clients_.begin()->first);
    join(false);
    for (int round = 0; round < 5000 && (backlog() != 0 || gauge().backlog.get() != 0); ++round) {
      advance();
      run();
      if (clients_.begin()->second.held.empty()) pass_time(200ms);
      while (!clients_.begin()->second.held.empty()) reply(clients_.begin()->first, false);
    }
    EXPECT_EQ(backlog(), 0);
    EXPECT_EQ(gauge().backlog.get(), 0);
    EXPECT_EQ(gauge().lost.get(), 0);
    EXPECT_GT(gauge().acknowledged.get(), 0);
  }

 private:
  struct Fate {
    bool is_done = false;
    bool is_redriven = false;  // And so out of every order.
    std::uint32_t failures = 0;
    std::uint32_t refusals = 0;
    std::uint32_t crowded_disconnects = 0;  // At which its consumer held other messages too.
    bool was_disconnected = false;          // At its last failure.
  };
  struct Known {
    std::uint32_t partition;
    std::string key;
    std::size_t era;
    Fate fate;
    Fate stored;
    std::optional<ConsumerId> holder;
    std::uint64_t tag = 0;
    Instant due;  // Of its deadline or its retry.
  };
  struct Client {
    Credit credit;
    bool stalls;
    std::deque<std::pair<DeliveryTag, std::size_t>> held;
  };

  void publish() {
    const auto partition = static_cast<std::uint32_t>(random_.below(logs.size()));
    std::string entries;
    std::uint32_t count = 0;
    for (std::size_t left = random_.between(1, 12); left != 0; --left) {
      const std::string key(random_.one_in(6) ? 0 : 1, "aaabcdef"[random_.below(8)]);
      if (!key.empty() && hash_of_key(key) % logs.size() != partition) continue;
      const bool is_selected = !random_.one_in(8);
      entries += entry(key, is_selected ? "t" : "other");
      index_[{partition, logs[partition].end + count++}] = known_.size();
      known_.push_back({partition, key, stream.growths.size(), {!is_selected}, {!is_selected}});
    }
    if (count != 0) append(partition, entries, count);
  }

  ConsumerId pick_client() {
    return std::next(clients_.begin(), random_.below(clients_.size()))->first;
  }

  void join(bool stalls) {
    const Credit credit{static_cast<std::uint32_t>(random_.between(1, 12)),
                        random_.between(1, 200)};
    const std::optional<ConsumerId> id = machine->join(credit);
    EXPECT_EQ(!id, definition.type == SubscriptionType::exclusive && !clients_.empty());
    if (!id) return;
    EXPECT_TRUE(clients_.emplace(*id, Client{credit, stalls}).second);
    owners_.clear();
  }
  void disconnect(ConsumerId id) {
    const bool leaves_first = random_.one_in(2);
    if (leaves_first) machine->leave(id);
    // Those that were never sent are the last that it was given.
    auto& held = clients_[id].held;
    while (!held.empty() && random_.one_in(4)) settle(id, held.size() - 1, Outcome::unsent);
    const std::vector<Known*> out = out_with(id);
    for (Known* const message : out) message->fate.crowded_disconnects += out.size() > 1 ? 1 : 0;
    while (!held.empty()) settle(id, 0, Outcome::disconnected);
    if (!leaves_first) machine->leave(id);
    clients_.erase(id);
    std::erase(stalled, id);
    owners_.clear();
  }
  std::vector<Known*> out_with(ConsumerId id) {
    std::vector<Known*> out;
    for (const auto& [tag, index] : clients_.at(id).held) {
      if (known_[index].holder && known_[index].tag == tag.id) out.push_back(&known_[index]);
    }
    return out;
  }
  void change_members() {
    if (!random_.one_in(4)) return;
    if (clients_.size() < random_.between(1, 5)) return join(random_.one_in(5));
    disconnect(pick_client());
  }

  void reply(ConsumerId id, bool refuses) {
    const Client& client = clients_[id];
    if (client.stalls || client.held.empty()) return;
    settle(id, random_.one_in(3) ? random_.below(client.held.size()) : 0,
           refuses ? Outcome::refused : Outcome::acknowledged);
  }
  void settle(ConsumerId id, std::size_t which, Outcome outcome) {
    auto& held = clients_[id].held;
    const auto [tag, index] = held[which];
    held.erase(held.begin() + static_cast<std::ptrdiff_t>(which));
    Known& message = known_[index];
    const bool is_awaited = message.holder && message.tag == tag.id;
    EXPECT_EQ(machine->settle(id, tag, outcome), is_awaited);
    if (is_awaited) end_lease(message, outcome);
  }
  void end_lease(Known& message, Outcome outcome) {
    message.holder.reset();
    message.due = now;
    message.fate.is_done = outcome == Outcome::acknowledged;
    if (outcome < Outcome::refused) return;
    message.fate.refusals += outcome == Outcome::refused ? 1 : 0;
    message.fate.was_disconnected = outcome == Outcome::disconnected;
    message.due += std::min<Duration>(400ms, 50ms * (1 << std::min(message.fate.failures++, 8U)));
  }

  void pass_time(Duration time) {
    pass(time);
    for (Known& message : known_) {
      if (message.holder && message.due <= now) end_lease(message, Outcome::deadline_passed);
    }
    advance();
  }
  void advance() {
    machine->advance();
    while (!stalled.empty()) {
      EXPECT_TRUE(out_with(stalled.back()).empty());
      disconnect(stalled.back());
    }
    if (std::exchange(has_dead_lettered_, false)) store();
  }

  void store() {
    cursor_ = machine->take_cursor().encode();
    for (Known& message : known_) message.stored = message.fate;
  }
  void crash() {
    clients_.clear();
    stalled.clear();
    owners_.clear();
    for (Known& message : known_) {
      message.fate = message.stored;
      message.holder.reset();
      message.due = now;
    }
    restart(cursor_);
  }
  void redrive() {
    machine->redrive(dead.point(dead.frames.size()));
    for (const std::size_t index : std::exchange(dead_lettered_, {})) {
      known_[index].fate = {.is_redriven = true};
      known_[index].due = now;
    }
    store();
  }
  void do_something_rare() {
    switch (random_.below(24)) {
      case 0:
        return logs.size() < 8 ? grow(static_cast<std::uint32_t>(random_.between(1, 2))) : void();
      case 1: return crash();
      case 2: return redrive();
      case 3:
      case 4:
      case 5: return redefine();
      case 6:
      case 7:
      case 8:
      case 9: return store();
      default:
        EXPECT_GE(gauge().backlog.get(),
                  machine->stream().partitions() == logs.size() ? backlog() : 0);
    }
  }

  std::size_t backlog() const {
    return std::count_if(known_.begin(), known_.end(),
                         [](auto& each) { return !each.fate.is_done; });
  }

  void check_order(std::size_t index, ConsumerId consumer) {
    const Known& message = known_[index];
    const bool is_by_key = definition.type == SubscriptionType::key_shared;
    if (definition.type == SubscriptionType::shared || message.fate.is_redriven) return;
    for (const Known& earlier : std::span(known_).first(index)) {
      if (earlier.fate.is_done || earlier.fate.is_redriven) continue;
      ASSERT_EQ(earlier.era, message.era) << "it overtook one from before a growth";
      if (is_by_key) {
        ASSERT_TRUE(message.key.empty() || earlier.key != message.key) << "it overtook its key";
      } else if (earlier.partition == message.partition) {
        ASSERT_EQ(earlier.holder, consumer) << "it overtook its partition";
      }
    }
    if (is_by_key && message.key.empty()) return;
    const std::string chain = is_by_key ? message.key : std::to_string(message.partition);
    // A dismissal changes the members before the model hears of it.
    if (!stalled.empty()) return;
    EXPECT_EQ(owners_.emplace(chain, consumer).first->second, consumer) << "it moved for nothing";
  }

  void lease(ConsumerId consumer, DeliveryTag tag, std::uint32_t attempt,
             const MessageRef& delivered) override {
    const std::size_t index = index_.at({delivered.partition, delivered.offset});
    Known& message = known_[index];
    ASSERT_FALSE(message.fate.is_done || message.holder);
    EXPECT_EQ(delivered.key, message.key);
    EXPECT_EQ(attempt, message.fate.failures + 1);
    EXPECT_LT(message.fate.refusals, definition.dead_letter ? 3 : UINT32_MAX);
    for (const Known* const other : out_with(consumer)) {
      EXPECT_FALSE(definition.dead_letter &&
                   (message.fate.was_disconnected || other->fate.was_disconnected))
          << "a suspect has company";
    }
    EXPECT_LE(message.due, now);
    check_order(index, consumer);
    Client& client = clients_.at(consumer);
    std::size_t bytes = 0;
    for (const auto& each : client.held) bytes += each.first.bytes;
    EXPECT_LT(client.held.size(), client.credit.slots);
    EXPECT_LT(bytes, client.credit.bytes);
    client.held.emplace_back(tag, index);
    message.holder = consumer;
    message.tag = tag.id;
    message.due = now + definition.ack_deadline;
  }

  bool add_dead_letter(const MessageRef& delivered, std::uint32_t attempts, Outcome last) override {
    if (random_.one_in(3)) return false;
    dead_lettered_.push_back(index_.at({delivered.partition, delivered.offset}));
    Fate& fate = known_[dead_lettered_.back()].fate;
    EXPECT_FALSE(std::exchange(fate.is_done, true));
    // One disconnect in company counts, but only if the message has gone unanswered alone too.
    const std::uint32_t others = fate.failures - fate.crowded_disconnects;
    EXPECT_GE(others + (fate.crowded_disconnects != 0 && others != fate.refusals ? 1 : 0), 3);
    EXPECT_EQ(attempts, fate.failures);
    has_dead_lettered_ = true;
    return Rig::add_dead_letter(delivered, attempts, last);
  }

  Random& random_;
  std::vector<Known> known_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::size_t> index_;
  std::map<ConsumerId, Client> clients_;
  std::map<std::string, ConsumerId> owners_;  // Since the members last changed.
  std::vector<std::size_t> dead_lettered_;
  std::string cursor_;
  bool has_dead_lettered_ = false;
};

void check_type(SubscriptionType type) {
  testing::for_each_seed(25, [&](Random& random) {
    SubscriptionModel model(type, random);
    for (int step = 0; step < 2000 && !::testing::Test::HasFailure(); ++step) model.step();
    if (!::testing::Test::HasFailure()) model.finish();
  });
}

TEST(SubscriptionModel, Exclusive) { check_type(SubscriptionType::exclusive); }
TEST(SubscriptionModel, Failover) { check_type(SubscriptionType::failover); }
TEST(SubscriptionModel, Shared) { check_type(SubscriptionType::shared); }
TEST(SubscriptionModel, KeyShared) { check_type(SubscriptionType::key_shared); }

}  // namespace
}  // namespace switchyard::stream
