// Verify and repair against a record of what was written, on folders that a real storage filled.
#include <gmock/gmock.h>

#include <deque>

#include "dataplane/api/storage_tools.h"
#include "tests/simulator/sample_log.h"
#include "tests/support/seeds.h"

namespace switchyard::testing {
namespace {

using log::Finding;
using Items = std::map<std::pair<log::Name, std::uint64_t>, std::string>;  // By log and offset.

constexpr log::Name kSampleLogs[] = {{1, 0, log::Kind::state},
                                     {1, 1, log::Kind::state},
                                     {7, 0, log::Kind::partition},
                                     {7, 1, log::Kind::partition}};

// Of two shards, which are killed in mid-stride unless `is_settled`.
Files sample_files(Random& random, bool is_settled) {
  SampleFolder folder;
  std::deque<SampleShard> shards;
  for (log::StartupState& each : begin_sample_run(folder.drive, 2))
    shards.emplace_back(folder.drive, each);
  for (int count = 0; count < 120; ++count) {
    const log::Name& name = random.pick(kSampleLogs);
    const std::string text = std::to_string(count) + std::string(random.below(150), 'x');
    shards[name.part].append(name, SampleShard::item(name.kind, text));
    if (random.one_in(2)) shards[name.part].turn();
  }
  for (SampleShard& shard : shards) {
    if (is_settled) shard.settle();
  }
  return folder.files();
}

// What a broker that started on these files could read.
Result<Items> items_in(const Files& files) {
  SampleFolder folder(files);
  Result<log::Recovered> recovered = log::recover(folder.drive);
  if (!recovered) return recovered.error();
  Items items;
  for (const auto& [name, extent] : recovered->logs) {
    const Result<> read =
        log::read_all(folder.drive, extent, [&, &name = name](const log::Frame& frame) {
          if (!frame.is_gap()) items[{name, frame.header.offset}] = frame.body;
          return nullptr;
        });
    if (!read) return read.error();
  }
  return items;
}

enum class Harm { flip, cut, remove, blank, append };

std::string spoil_one(Files& files, Bytes kind, Harm harm, Random& random) {
  std::vector<std::string> names;
  for (const auto& [name, bytes] : files) {
    if (name.starts_with("journal") == (kind == "journal") && !bytes.empty()) names.push_back(name);
  }
  std::string name = random.pick(names);
  std::string& bytes = files[name];
  const std::size_t at = random.below(bytes.size());
  switch (harm) {
    case Harm::flip: bytes[at] = static_cast<char>(bytes[at] ^ 1 << random.below(8)); break;
    case Harm::cut: bytes.resize(at); break;
    case Harm::remove: files.erase(name); break;
    case Harm::blank:
      bytes.replace(at, 300, std::min<std::size_t>(300, bytes.size() - at), 'Z');
      break;
    case Harm::append: bytes += std::string(at + 1, 'Z'); break;
  }
  return name;
}

Harm any_harm(Random& random) { return static_cast<Harm>(random.below(5)); }

Items without_losses(Items items, const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    if (!finding.loss) continue;
    const auto& [name, from, to] = *finding.loss;
    items.erase(items.lower_bound({name, from.offset}), items.lower_bound({name, to.offset}));
  }
  return items;
}

TEST(Verify, PassesWhatAKillLeavesAndCallsAnUnfinishedCommitTorn) {
  for_each_seed(20, [](Random& random) {
    SampleFolder folder(sample_files(random, false));
    EXPECT_FALSE(inspect_log(folder.drive)->has_damage());
    SampleShard shard(folder.drive, begin_sample_run(folder.drive, 1)[0]);
    shard.append(kSampleLogs[0], SampleShard::item(log::Kind::state, "unacknowledged"));
    shard.turn();
    folder.drive.tamper("journal-2-0-0.log", [](std::string& bytes) { bytes.pop_back(); });
    const Files before = folder.files();
    const std::vector<Finding> findings = repair_log(folder.drive)->findings;
    ASSERT_EQ(findings.size(), 1);
    EXPECT_EQ(findings[0].kind, Finding::Kind::torn_tail);
    EXPECT_EQ(folder.files(), before);
  });
}

TEST(Verify, FindsEveryFlippedByteOfASegmentWithinOneFrame) {
  Random random(1);
  SampleFolder folder(sample_files(random, true));
  const std::string name = log::SegmentFile{kSampleLogs[2]}.text();
  for (std::size_t at = 0, size = folder.files().at(name).size(); at < size; ++at) {
    const auto flip = [&](std::string& bytes) { bytes[at] ^= 4; };
    folder.drive.tamper(name, flip);
    const std::vector<Finding> findings = inspect_log(folder.drive)->findings;
    folder.drive.tamper(name, flip);
    ASSERT_EQ(findings.size(), 1) << at;
    const Finding& found = findings[0];
    EXPECT_EQ(std::pair(found.kind, found.fault.file), std::pair(Finding::Kind::damage, name));
    EXPECT_LT(at - found.fault.offset, found.size);
    EXPECT_EQ(found.loss ? found.loss->items() : 0, at < sizeof(log::Preamble) ? 0 : 1);
  }
}

TEST(Repair, LosesExactlyWhatItSaysOfDamagedSegments) {
  for_each_seed(100, [](Random& random) {
    Files files = sample_files(random, true);
    const Items written = *items_in(files);
    for (std::size_t count = random.between(1, 4); count > 0; --count)
      spoil_one(files, "segment", any_harm(random), random);
    SampleFolder folder(files);
    Result<RepairedLog> repaired = repair_log(folder.drive);
    ASSERT_TRUE(repaired) << repaired.error().message;
    EXPECT_EQ(*items_in(folder.files_after_power_cut()),
              without_losses(written, repaired->findings));
  });
}

TEST(Repair, LosesNothingWithAJournalThatTheSegmentsHaveCaughtUpWith) {
  for_each_seed(100, [](Random& random) {
    Files files = sample_files(random, true);
    const Items written = *items_in(files);
    spoil_one(files, "journal", any_harm(random), random);
    SampleFolder folder(files);
    ASSERT_TRUE(repair_log(folder.drive));
    EXPECT_EQ(*items_in(folder.files_after_power_cut()), written);
  });
}

TEST(Repair, ComesToTheSameEndWhereverItIsInterrupted) {
  for_each_seed(10, [](Random& random) {
    Files files = sample_files(random, false);
    for (const Bytes kind : {"segment", "segment", random.one_in(2) ? "journal" : "segment"})
      spoil_one(files, kind, any_harm(random), random);
    SampleFolder whole(files);
    const std::vector<std::string> saved = repair_log(whole.drive)->saved;
    const Items expected = *items_in(whole.files());
    for (std::size_t changes = 0;; ++changes) {
      SampleFolder cut_off(files, random.next());
      cut_off.drive.changes_left = changes;
      if (repair_log(cut_off.drive)) break;
      SampleFolder again(random.one_in(2) ? cut_off.files() : cut_off.files_after_power_cut());
      ASSERT_TRUE(repair_log(again.drive)) << changes;
      ASSERT_EQ(*items_in(again.files()), expected) << changes;
      for (const std::string& file : saved)
        EXPECT_EQ(again.files()[file], whole.files()[file]) << changes;
    }
  });
}

TEST(Repair, SavesTheDamagedBytes) {
  Random random(1);
  SampleFolder folder(sample_files(random, true));
  const std::string name = log::SegmentFile{kSampleLogs[2]}.text();
  folder.drive.tamper(name, [](std::string& bytes) { bytes[85] ^= 1; });
  const std::string damaged = folder.files()[name];
  const RepairedLog repaired = std::move(*repair_log(folder.drive));
  ASSERT_THAT(repaired.saved, ::testing::ElementsAre(::testing::StartsWith(name + ".40-")));
  EXPECT_EQ(folder.files_after_power_cut()[repaired.saved[0]],
            damaged.substr(40, repaired.findings.at(0).size));
  EXPECT_EQ(repaired.after.findings.at(0).kind, Finding::Kind::gap);
}

TEST(Repair, LeavesAReaderAbleToGoOnFromAnyPlaceThatItHadKept) {
  for_each_seed(20, [](Random& random) {
    SampleFolder folder(sample_files(random, true));
    const log::Extent before = log::recover(folder.drive)->logs.at(kSampleLogs[2]);
    std::vector<log::Point> places;
    ASSERT_TRUE(log::read_all(folder.drive, before, [&](const log::Frame& frame) {
      places.push_back(frame.end());
      return nullptr;
    }));
    folder.drive.truncate(log::SegmentFile{before.name}.text(), random.below(300));
    folder.drive.remove(log::SegmentFile{before.name, before.segments.at(1).position}.text());
    ASSERT_TRUE(repair_log(folder.drive));

    SampleShard shard(folder.drive, begin_sample_run(folder.drive, 1)[0]);
    for (log::Point place : places) {
      for (int reads = 0; place.position != before.end.position; ++reads) {
        ASSERT_LT(reads, 100);
        bool is_answered = false;
        shard.storage.read(*shard.storage.find(before.name), place, 1,
                           [&](const log::Reading& reading) {
                             EXPECT_EQ(reading.damage, "");
                             EXPECT_GE(reading.next.offset, place.offset);
                             place = reading.next;
                             is_answered = true;
                           });
        while (!is_answered) shard.turn();
      }
      EXPECT_EQ(place.offset, before.end.offset);
    }
  });
}

TEST(Repair, NoticesAMissingJournalThoughNoSegmentIsWritten) {
  for (const std::uint32_t lost : {0, 1}) {
    SampleFolder folder;
    SampleShard shard(folder.drive, begin_sample_run(folder.drive, 2)[1]);
    shard.append(kSampleLogs[1], SampleShard::item(log::Kind::state, "only in the journal"));
    shard.turn();
    const std::string name = log::JournalFile{1, lost}.text();
    folder.drive.remove(name);
    EXPECT_THAT(items_in(folder.files()).error().message, ::testing::HasSubstr(name));
    EXPECT_EQ(repair_log(folder.drive)->findings.at(0).fault.file, name);
    EXPECT_EQ(items_in(folder.files())->size(), lost == 0 ? 1 : 0);
  }
}

TEST(Repair, NeverUsesARunsNumberAgainThoughEveryJournalIsLost) {
  SampleFolder folder;
  SampleShard shard(folder.drive, begin_sample_run(folder.drive, 1)[0]);
  const durable::record::Session session{.session = durable::first_serial(9, 0)};
  std::string record(durable::record::size_of(session), '\0');
  durable::record::put_record(record.data(), session);
  shard.append(kSampleLogs[0], record);
  shard.settle();
  for (const std::string& name : folder.drive.names("journal")) folder.drive.remove(name);
  ASSERT_TRUE(repair_log(folder.drive));
  EXPECT_GT(log::recover(folder.drive)->run, 9);
}

}  // namespace
}  // namespace switchyard::testing
