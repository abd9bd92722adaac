// The hot path's containers against the standard library's.
#include <deque>
#include <map>

#include "dataplane/base/index_table.h"
#include "dataplane/base/ring.h"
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
