// The hot path's containers against the standard library's.
#include <deque>
#include <map>

#include "dataplane/base/index_table.h"
#include "dataplane/base/ring.h"
#include "dataplane/base/shared_map.h"
#include "dataplane/base/slab.h"
#include "dataplane/base/timer_wheel.h"
#include "dataplane/session/output.h"
#include "tests/support/seeds.h"

namespace switchyard::testing {
namespace {

using namespace std::chrono_literals;

// True more often in the first half of a run, so that a container grows and then empties.
bool should_add(Random& random, int step, int steps) {
  return random.below(4) < (step < steps / 2 ? 3 : 1);
}

TEST(IndexTableModel, AgreesWithAMap) {
  for_each_seed(20, [](Random& random) {
    IndexTable table;
    std::map<std::uint32_t, std::uint32_t> model;
    for (int step = 0; step < 6000; ++step) {
      const auto key = static_cast<std::uint32_t>(random.below(step < 5000 ? 300 : 5));
      IndexTable::Entry* const entry = table.find(key);
      ASSERT_EQ(entry != nullptr ? entry->value : IndexTable::kVacant,
                model.contains(key) ? model[key] : IndexTable::kVacant);
      if (entry == nullptr && step < 2000) table.insert(key, model[key] = step);
      if (entry != nullptr && !should_add(random, step, 4000)) {
        table.erase(*entry);
        model.erase(key);
      }
      ASSERT_EQ(table.size(), model.size());
    }
  });
}

using Numbers = SharedMap<std::uint64_t, int>;
using NumbersModel = std::map<std::uint64_t, int>;

NumbersModel entries_of(const Numbers& map) {
  NumbersModel entries;
  for (const auto& [key, value] : map) {
    EXPECT_TRUE(entries.empty() || entries.rbegin()->first < key);
    entries[key] = value;
  }
  EXPECT_EQ(entries.size(), map.size());
  return entries;
}

// No value is set twice, so each change that is told of must be a real one.
NumbersModel with_changes(const Numbers& before, const Numbers& after) {
  NumbersModel entries = entries_of(before);
  after.for_each_change_since(before, [&](std::uint64_t key, const int* old, const int* fresh) {
    const int was = entries.contains(key) ? entries[key] : -1;
    EXPECT_EQ(old != nullptr ? *old : -1, was);
    EXPECT_NE(fresh != nullptr ? *fresh : -1, was);
    entries.erase(key);
    if (fresh != nullptr) entries[key] = *fresh;
  });
  return entries;
}

TEST(SharedMapModel, AgreesWithAMapLeavesCopiesAloneAndTellsWhatChanged) {
  for_each_seed(10, [](Random& random) {
    Numbers map;
    Numbers copy;
    NumbersModel model;
    NumbersModel copied;
    for (int step = 0; step < 2000 || !model.empty(); ++step) {
      const std::uint64_t key = random.below(1500);
      const auto next = model.lower_bound(key);
      if (step < 2000 && should_add(random, step, 4000)) {
        map.set(key, model[key] = step);
      } else if (next != model.end()) {
        map.erase(next->first);
        model.erase(next);
      }
      ASSERT_EQ(map.contains(key), model.contains(key));
      const auto above = model.upper_bound(key);
      ASSERT_EQ(map.upper_bound(key), above != model.end() ? map.find(above->first) : map.end());
      if (random.below(40) != 0 && !model.empty()) continue;
      ASSERT_EQ(entries_of(map), model);
      ASSERT_EQ(entries_of(copy), copied);
      ASSERT_EQ(with_changes(copy, map), model);
      ASSERT_EQ(with_changes(map, copy), copied);
      copy = map;
      copied = model;
    }
  });
}

TEST(NamedSet, FindsReplacesAndPagesInOrder) {
  struct Named {
    std::string name;
    int version;
  };
  NamedSet<Named> set;
  for (const char* name : {"c", "a", "d", "b"}) set.set(std::make_shared<Named>(Named{name, 1}));
  const NamedSet<Named> before = set;
  set.set(std::make_shared<Named>(Named{"b", 2}));
  set.erase("c");
  EXPECT_EQ(set.find("c"), nullptr);
  EXPECT_EQ(set.find("b")->version, 2);
  EXPECT_EQ(before.find("b")->version, 1);
  EXPECT_EQ(set.first_after("a", 5), (std::vector{set.find("b").get(), set.find("d").get()}));
  EXPECT_EQ(set.first_after("", 1), std::vector{set.find("a").get()});
}

TEST(RingModel, AgreesWithADequeAndHoldsNothingWhenEmpty) {
  for_each_seed(20, [](Random& random) {
    Pool pool(kMiB);
    Ring<int> ring(pool);
    std::deque<int> model;
    for (int step = 0; step < 2000; ++step) {
      if (model.empty() || should_add(random, step, 2000)) {
        model.push_back(ring.push(step));
      } else {
        ring.pop();
        model.pop_front();
      }
      ASSERT_EQ(ring.size(), model.size());
      ASSERT_EQ(pool.used() == 0, model.empty());
      if (model.empty()) continue;
      const std::size_t index = random.below(model.size());
      ASSERT_EQ(ring[index], model[index]);
    }
  });
}

TEST(SlabModel, AnIdFindsItsObjectUntilThatIsErased) {
  for_each_seed(10, [](Random& random) {
    Slab<int> slab;
    std::vector<std::pair<Id<int>, int>> live;
    std::vector<Id<int>> stale = {{}};
    for (int step = 0; step < 6000; ++step) {
      if (live.empty() || should_add(random, step, 6000)) {
        live.emplace_back(Slab<int>::id_of(slab.emplace(step)), step);
      } else {
        std::swap(random.pick(live), live.back());
        ASSERT_EQ(*slab.find(live.back().first), live.back().second);
        slab.erase(*slab.find(stale.emplace_back(live.back().first)));
        live.pop_back();
      }
      ASSERT_EQ(slab.find(random.pick(stale)), nullptr);
    }
  });
}

TEST(SlabModel, KeepsItsObjectsAsItGrowsOntoHugePages) {
  struct Large {
    explicit Large(std::uint32_t number) : first(number), last(number) {}
    std::uint32_t first;
    std::array<char, 300> between{};
    std::uint32_t last;
  };
  constexpr std::uint32_t kCount = 16 * kMiB / sizeof(Large);
  Slab<Large> slab;
  for (std::uint32_t number = 0; number < kCount; ++number) slab.emplace(number);
  std::uint32_t whole = 0;
  slab.for_each([&](Large& each) { whole += each.first == whole && each.last == whole ? 1 : 0; });
  EXPECT_EQ(whole, kCount);
}

TEST(TimerWheelModel, FiresNeverEarlyAndAtMostATickLate) {
  for_each_seed(20, [](Random& random) {
    Instant now(1h);
    TimerWheel wheel(now);
    std::deque<Timer> timers(50);
    std::map<std::uint32_t, Instant> deadlines;
    const auto span = [&] {
      return std::chrono::milliseconds(random.below(random.one_in(10) ? 300'000 : 100));
    };
    for (int step = 0; step < 1000; ++step) {
      const auto owner = static_cast<std::uint32_t>(random.below(timers.size()));
      timers[owner].owner = owner;
      wheel.set(timers[owner], deadlines[owner] = now + span());
      if (random.one_in(5)) {
        timers[owner].cancel();
        deadlines.erase(owner);
      }
      now += span();
      while (const Timer* const timer = wheel.take_expired(now)) {
        ASSERT_LE(deadlines.at(timer->owner), now);
        deadlines.erase(timer->owner);
      }
      ASSERT_GT(wheel.next_deadline(), now);
      for (const auto& [unused, deadline] : deadlines)
        ASSERT_LE(wheel.next_deadline(), deadline + 17ms);
    }
  });
}

TEST(OutputModel, SendsWhatWasCopiedAndLentInOrder) {
  for_each_seed(20, [](Random& random) {
    Pool pool(kMiB);
    Output output(pool);
    std::string model;
    for (int step = 0; step < 300; ++step) {
      const std::string bytes(random.between(1, random.one_in(10) ? 100'000 : 100),
                              static_cast<char>(step));
      model += bytes;
      if (random.one_in(3)) {
        const Message owner = Message::of_bytes(pool, bytes);
        output.lend(owner, owner.packet_at({}), random.one_in(2));
      } else {
        output.append(bytes);
      }
      if (random.one_in(2)) continue;
      iovec parts[4];
      std::string front;
      for (const iovec& part : output.gather(parts))
        front.append(static_cast<char*>(part.iov_base), part.iov_len);
      ASSERT_TRUE(!front.empty() && model.starts_with(front));
      const std::size_t sent = random.one_in(2) ? front.size() : random.below(front.size());
      output.consume(sent);
      ASSERT_EQ(output.size(), model.erase(0, sent).size());
    }
    output.clear();
    EXPECT_EQ(pool.used() + output.own_size(), 0);
  });
}

}  // namespace
}  // namespace switchyard::testing
