// A subscription's state machine at its real bounds, and over logs that lose or damage messages.
#include <gmock/gmock.h>

#include "tests/model/subscription_rig.h"

namespace switchyard::stream {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using Type = SubscriptionType;

constexpr Credit kAmpleCredit{4096, 16 * kMiB};

std::string entries_for(const std::string& keys, std::size_t size = 1) {
  std::string entries;
  for (const char key : keys) entries += Rig::entry(std::string(1, key), "t", "", size);
  return entries;
}

// Acknowledges all but those with the key `refused`, until no more come. Gives their offsets.
std::vector<std::uint64_t> consume(Rig& rig, char refused = '\0') {
  std::vector<std::uint64_t> offsets;
  for (rig.run(); !rig.sent.empty(); rig.run()) {
    for (const Rig::Sent& each : std::exchange(rig.sent, {})) {
      const bool takes = each.key != refused;
      rig.machine->settle(each.consumer, each.tag,
                          takes ? Outcome::acknowledged : Outcome::refused);
      if (takes) offsets.push_back(each.offset);
    }
  }
  return offsets;
}

TEST(SubscriptionLimits, MemoryDoesNotGrowWithTheBacklogOrThePartitions) {
  for (const Type type : {Type::exclusive, Type::shared, Type::key_shared}) {
    Rig rig(type, 256);
    const std::string entries = entries_for(std::string(1000, 'k'));
    for (std::uint32_t partition = 0; partition < 256; ++partition)
      rig.append(partition, entries, 1000, 40);
    rig.run();
    EXPECT_LT(rig.pool.used(), 512 * kKiB) << "with no consumer";
    rig.machine->join(kAmpleCredit);
    for (int round = 0; round < 20; ++round) {
      rig.run();
      rig.pass(kStallTime);
    }
    EXPECT_LT(rig.most_memory, 32 * kMiB);
    EXPECT_EQ(rig.gauge().backlog.get(), 10'240'000);
  }
}

TEST(SubscriptionLimits, AKeyThatWaitsHoldsUpNoOtherHoweverManyAreBehindIt) {
  Rig rig(Type::key_shared, 1);
  rig.append(0, entries_for(std::string(999, 'p') + 'o'), 1000, 300);
  rig.machine->join(kAmpleCredit);
  const std::size_t at_once = consume(rig, 'p').size();
  rig.pass(kStallTime);
  EXPECT_EQ(at_once + consume(rig, 'p').size(), 300);
  EXPECT_EQ(rig.gauge().backlog.get(), 299'700);
  EXPECT_LT(rig.most_memory, 4 * kMiB);

  const std::string cursor = rig.machine->take_cursor().encode();
  EXPECT_LT(cursor.size(), 400);
  rig.restart(cursor);
  rig.machine->join(kAmpleCredit);
  const std::vector<std::uint64_t> offsets = consume(rig);
  EXPECT_EQ(offsets.size(), 299'700);
  EXPECT_TRUE(std::is_sorted(offsets.begin(), offsets.end()));
}

TEST(SubscriptionLimits, WhatWaitsKeepsNoPayloadPastTheBudget) {
  Rig rig(Type::shared, 1);
  rig.append(0, entries_for("po", 64 * kKiB), 2, 500);
  rig.machine->join({4, kMiB});
  EXPECT_EQ(consume(rig, 'p').size(), 500);
  EXPECT_LT(rig.most_memory, 12 * kMiB);
  rig.pass(1s);
  EXPECT_EQ(consume(rig).size(), 500);
}

TEST(SubscriptionLimits, ConsumersThatKeepUpHaveEachFrameReadOnce) {
  for (const Type type : {Type::failover, Type::shared, Type::key_shared}) {
    Rig rig(type, 1);
    const std::string entries = entries_for("abcdefghijklmnopqrstuvwxyz", kKiB);
    rig.append(0, entries, 26, 1000);
    rig.machine->join({10, kMiB});
    rig.machine->join(kAmpleCredit);
    EXPECT_EQ(consume(rig).size(), 26'000);
    EXPECT_LT(rig.bytes_read, entries.size() * 1020);
  }
}

TEST(SubscriptionLimits, CountsWhatRetentionTakesWhereverItWasWaiting) {
  for (const bool has_consumer : {false, true}) {
    Rig rig(Type::key_shared, 1);
    rig.append(0, entries_for(std::string(1000, 'p')), 1000, 32);
    if (has_consumer) rig.machine->join(kAmpleCredit);
    consume(rig, 'p');
    rig.trim(0, 24);
    rig.machine->review();
    rig.machine->join(kAmpleCredit);
    const std::vector<std::uint64_t> offsets = consume(rig);
    ASSERT_EQ(offsets.size(), 8000);
    EXPECT_EQ(offsets[0], 24'000);
    EXPECT_EQ(rig.gauge().lost.get(), 24'000);
    EXPECT_EQ(rig.gauge().backlog.get(), 0);
  }
}

TEST(SubscriptionLimits, StopsAtDamageAndCountsTheGapThatARepairLeaves) {
  Rig rig(Type::exclusive, 2);
  rig.append(0, entries_for("ab"), 2, 3);
  rig.logs[0].damaged = 1;
  rig.machine->join(kAmpleCredit);
  EXPECT_THAT(consume(rig), ElementsAre(0, 1));
  rig.pass(kPauseAfterDamage);
  rig.append(1, entries_for("c"));
  EXPECT_THAT(consume(rig), ElementsAre(0));
  EXPECT_EQ(rig.gauge().backlog.get(), 4);

  rig.logs[0].damaged.reset();
  rig.logs[0].frames[1].header.flags = log::FrameHeader::kGap;
  rig.pass(kPauseAfterDamage);
  EXPECT_THAT(consume(rig), ElementsAre(4, 5));
  EXPECT_EQ(rig.gauge().lost.get(), 2);
}

TEST(SubscriptionLimits, GoesOnFromTheEndOfALogThatLostItsTail) {
  Rig before(Type::shared, 1);
  before.append(0, entries_for("ap"), 2, 3);
  before.machine->join(kAmpleCredit);
  consume(before, 'p');

  Rig rig(Type::shared, 1);
  rig.append(0, entries_for("ap"), 2);
  rig.restart(before.machine->take_cursor().encode());
  rig.run();
  rig.append(0, entries_for("bcd"), 3);
  rig.machine->join(kAmpleCredit);
  EXPECT_THAT(consume(rig), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(rig.gauge().lost.get(), 2);
}

TEST(SubscriptionLimits, RefusesACursorThatIsNewerOrCutShort) {
  Rig rig(Type::key_shared, 2);
  rig.append(1, entries_for(std::string(200, 'p') + "ab"), 202, 100);
  rig.machine->join(kAmpleCredit);
  consume(rig, 'p');
  rig.machine->review();
  std::string cursor = rig.machine->take_cursor().encode();
  EXPECT_EQ(Cursor::decode(cursor)->encode(), cursor);
  for (std::size_t size = 0; size < cursor.size(); ++size)
    EXPECT_FALSE(Cursor::decode(cursor.substr(0, size))) << size;
  cursor[0] = 3;
  EXPECT_THAT(Cursor::decode(cursor).error().message, ::testing::HasSubstr("format version 3"));
}

}  // namespace
}  // namespace switchyard::stream
