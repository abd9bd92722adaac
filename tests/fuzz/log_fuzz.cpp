// Fills a log folder, spoils it, and has it recovered, verified and repaired. What verify passes
// must start and read to its end, and so must whatever repair leaves.
#include <fuzzer/FuzzedDataProvider.h>

#include <deque>

#include "dataplane/api/storage_tools.h"
#include "dataplane/durable/startup.h"
#include "tests/simulator/sample_log.h"

namespace switchyard::testing {
namespace {

constexpr std::uint8_t kStateRecordKinds = 20;
constexpr std::uint64_t kLongestLog = 128 * kKiB;

// A record of any kind whose size is right, or a sound item, or anything.
std::string content_for(log::Kind kind, FuzzedDataProvider& input) {
  std::string bytes;
  do {
    const int form = input.ConsumeIntegralInRange(0, 3);
    const std::string text = input.ConsumeRandomLengthString(200);
    const durable::record::Header header{
        durable::record::Kind{input.ConsumeIntegralInRange<std::uint8_t>(0, kStateRecordKinds)},
        static_cast<std::uint32_t>(text.size())};
    bytes += form == 3   ? text + '\0'
             : form == 2 ? std::string(bytes_of(header)) + text
                         : SampleShard::item(kind, text);
  } while (input.ConsumeBool());
  return bytes;
}

Files fill(FuzzedDataProvider& input) {
  SampleFolder folder;
  std::deque<SampleShard> shards;
  for (log::StartupState& each : begin_sample_run(folder.drive, input.ConsumeIntegralInRange(1, 2)))
    shards.emplace_back(folder.drive, std::move(each));
  std::uint64_t backlog = 1;
  for (int steps = input.ConsumeIntegralInRange(0, 80); steps > 0; --steps) {
    const auto part =
        input.ConsumeIntegralInRange<std::uint32_t>(0, std::uint32_t(shards.size() - 1));
    SampleShard& shard = shards[part];
    const log::Kind kind{input.ConsumeIntegralInRange<std::uint32_t>(1, 4)};
    const log::Name name{kind == log::Kind::backlog ? backlog : 1, part, kind};
    log::Log* const log = shard.storage.find(name);
    const int step = input.ConsumeIntegralInRange(0, 9);
    if (step < 5) shard.append(name, content_for(kind, input));
    if (step > 3) shard.turn();
    if (step == 7 && log != nullptr) shard.storage.trim(*log, log->committed().position);
    if (step == 8 && log != nullptr && kind == log::Kind::backlog)
      shard.storage.drop(*log), ++backlog;
    if (step == 9) shard.storage.sync_all();
  }
  return folder.files();
}

// Makes the checksums agree with whatever the file now holds.
void reseal(const std::string& name, std::string& bytes) {
  if (bytes.size() < sizeof(log::Preamble)) return;
  const auto old = load<log::Preamble>(bytes.data());
  put(bytes.data(), bytes_of(log::make_preamble(old.cycle, old.first_offset, old.time_before)));
  const std::uint64_t base = log::SegmentFile::parse(name).value_or(log::SegmentFile()).position;
  for (std::size_t at = sizeof old; bytes.size() - at >= sizeof(log::FrameHeader);) {
    const std::size_t size = sizeof(log::FrameHeader) + load<log::FrameHeader>(&bytes[at]).size;
    if (size > bytes.size() - at) return;
    log::seal_frame(&bytes[at], base + at);
    at += size;
  }
}

void spoil(Files& files, FuzzedDataProvider& input) {
  const auto file =
      std::next(files.begin(), input.ConsumeIntegralInRange<int>(0, int(files.size()) - 1));
  auto& [name, bytes] = *file;
  const auto at = input.ConsumeIntegralInRange<std::size_t>(0, bytes.size());
  const int how = input.ConsumeIntegralInRange(0, 6);
  if (how == 0) return static_cast<void>(files.erase(file));
  if (how == 1) bytes.resize(at);
  if (how == 2) {
    auto segment = log::SegmentFile::parse(name);
    if (segment) segment->position = input.ConsumeIntegralInRange(0, 4000);
    const log::JournalFile journal{input.ConsumeIntegralInRange(0U, 2U),
                                   input.ConsumeIntegralInRange(0U, 2U),
                                   input.ConsumeIntegralInRange(0U, 1U)};
    files[segment ? segment->text() : journal.text()] = bytes;
  }
  if (how == 3 && at < bytes.size())
    bytes[at] = static_cast<char>(bytes[at] ^ 1 << input.ConsumeIntegralInRange(0, 7));
  if (how > 3) {
    const std::string text = input.ConsumeRandomLengthString(100);
    bytes.replace(at, text.size(), text);
  }
  if (input.ConsumeBool()) reseal(name, bytes);
}

// A log may rightly be gigabytes long, which would only make this slow.
bool claims_much(Drive& drive) {
  Result<log::FolderScan> survey = log::scan_folder(drive);
  bool claims = false;
  const auto look = [&](const log::JournalContents& journal) {
    for (const auto& [name, said] : journal.logs) {
      claims |= said.mark && said.mark->synced.position > kLongestLog;
      for (const auto& piece : said.chunks) claims |= piece.where.position > kLongestLog;
    }
  };
  return survey && log::read_last_run(drive, *survey, look) && claims;
}

void check_it_starts(const Files& files, const log::Inspection& inspection) {
  SampleFolder folder(files);
  Result<log::Recovered> recovered = log::recover(folder.drive);
  SWITCHYARD_ASSERT(recovered && recovered->logs.size() == inspection.logs.size());
  for (const log::RepairPlan& expected : inspection.logs) {
    const log::Extent& log = recovered->logs.at(expected.extent.name);
    SWITCHYARD_ASSERT(log.end.position == expected.extent.end.position &&
                      log.end.offset == expected.extent.end.offset);
    SWITCHYARD_ASSERT(log::read_all(folder.drive, log, [](const log::Frame&) { return nullptr; }));
  }
  const durable::Placement placement{3, [](Bytes name) { return name.size() % 3; },
                                     [](const log::Name& name) { return name.part % 3; }};
  SWITCHYARD_ASSERT(durable::recover_state(folder.drive, placement));
  SWITCHYARD_ASSERT(!inspect_log(folder.drive)->has_damage());
}

void check(FuzzedDataProvider input) {
  // Choices come from the end of the input, so those of the damage are set apart first.
  const auto damage = input.ConsumeBytes<std::uint8_t>(input.ConsumeIntegralInRange(0, 120));
  Files files = fill(input);
  for (FuzzedDataProvider harm(damage.data(), damage.size());
       harm.remaining_bytes() != 0 && !files.empty();)
    spoil(files, harm);

  SampleFolder recovering(files), folder(files);
  const bool is_recovered = static_cast<bool>(log::recover(recovering.drive));
  if (claims_much(folder.drive)) return;
  Result<log::Inspection> inspection = inspect_log(folder.drive);
  SWITCHYARD_ASSERT(folder.files() == files);
  Result<RepairedLog> repaired = repair_log(folder.drive);
  if (!inspection) {
    SWITCHYARD_ASSERT(inspection.error().message.ends_with("use a newer Switchyard"));
    SWITCHYARD_ASSERT(!is_recovered && !repaired && folder.files() == files);
    return;
  }
  SWITCHYARD_ASSERT(repaired && (inspection->has_damage() || folder.files() == files));
  check_it_starts(folder.files_after_power_cut(), repaired->after);
}

}  // namespace
}  // namespace switchyard::testing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::testing::check({data, size});
  return 0;
}
