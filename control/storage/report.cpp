#include "control/storage/report.h"

#include <fmt/core.h>

#include "control/streams/quantities.h"

namespace switchyard::storage {
namespace {

using Kind = log::Finding::Kind;

constexpr const char* kFindingNames[] = {"damage", "torn_tail", "gap"};
constexpr const char* kLogNames[] = {
    "", "state", "backlog", "partition", "dead_letters", "quarantine", "sessions", "links"};

std::string counted(std::uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::optional<std::string> name_in(const Checkup& checkup, const log::Name& log) {
  const auto found = checkup.names.find(log.id);
  if (found == checkup.names.end() || log::holds_records(log.kind) ||
      log.kind == log::Kind::backlog)
    return std::nullopt;
  return found->second;
}

std::string owner_of(const Checkup& checkup, const log::Name& log) {
  const std::string name = name_in(checkup, log).value_or(fmt::format("id {}", log.id));
  switch (log.kind) {
    case log::Kind::state: return fmt::format("the state log of shard {}", log.part);
    case log::Kind::backlog: return "a session's backlog";
    case log::Kind::partition: return fmt::format("partition {} of {}", log.part, name);
    case log::Kind::quarantine: return "the quarantine";
    case log::Kind::sessions: return fmt::format("session partition {}", log.part);
    case log::Kind::links: return "the links' log";
    case log::Kind::dead: break;
  }
  return "the dead letters of " + name;
}

std::optional<std::string> known_time(WallTime time) {
  return time > WallTime() ? std::optional(time_text(time)) : std::nullopt;
}

std::string describe_loss(const Checkup& checkup, const log::Finding::Loss& loss) {
  const char* const item =
      log::holds_records(loss.log.kind) || loss.log.kind == log::Kind::links ? "record" : "message";
  std::string text = loss.items() == 0   ? fmt::format("{}s of unknown number from offset {}", item,
                                                       loss.from.offset)
                     : loss.items() == 1 ? fmt::format("1 {} at offset {}", item, loss.from.offset)
                                         : fmt::format("{} {}s at offsets {} to {}", loss.items(),
                                                       item, loss.from.offset, loss.to.offset - 1);
  text += " in " + owner_of(checkup, loss.log);
  if (const auto from = known_time(loss.from.time)) text += ", from " + *from;
  if (const auto to = known_time(loss.to.time)) text += ", up to " + *to;
  return text;
}

Json loss_json(const Checkup& checkup, const log::Finding::Loss& loss) {
  return Json::Object{{"log", kLogNames[static_cast<std::size_t>(loss.log.kind)]},
                      {"name", name_in(checkup, loss.log)},
                      {"part", loss.log.part},
                      {"first_offset", loss.from.offset},
                      {"count", loss.items()},
                      {"from", known_time(loss.from.time)},
                      {"to", known_time(loss.to.time)}};
}

std::string summary_of(const Checkup& checkup) {
  const std::size_t left = checkup.count(Kind::damage) - checkup.mended;
  if (left == 0 && checkup.mended == 0) return "No damage.";
  if (checkup.mended == 0) return fmt::format("Damaged in {}.", counted(left, "place"));
  return fmt::format("Repaired {}{}.", counted(checkup.mended, "place"),
                     left == 0 ? "" : fmt::format(", and {} cannot be", left));
}

}  // namespace

std::string as_text(const Checkup& checkup, const log::Finding& finding) {
  const log::FileFault& fault = finding.fault;
  const std::string place = fmt::format("{}, offset {}", fault.file, fault.offset);
  if (finding.kind == Kind::torn_tail)
    return fmt::format("torn tail: {}: harmless; the next start cuts it off", place);
  std::string text =
      fmt::format("{}: {}: {}", finding.kind == Kind::gap ? "gap" : "damage", place, fault.cause);
  if (finding.loss) return text + "; lost: " + describe_loss(checkup, *finding.loss);
  if (log::JournalFile::parse(std::filesystem::path(fault.file).filename().string()))
    text += "; what it alone held is lost";
  return text;
}

std::string as_text(const Checkup& checkup) {
  std::string text;
  for (const log::Finding& finding : checkup.findings) text += as_text(checkup, finding) + '\n';
  for (const std::string& file : checkup.saved) text += "saved: " + file + '\n';
  return text + fmt::format("Checked {}, {}, {}. {}\n", counted(checkup.files, "file"),
                            rounded_size(checkup.bytes), counted(checkup.frames, "frame"),
                            summary_of(checkup));
}

Json as_json(const Checkup& checkup) {
  Json::Array findings;
  for (const log::Finding& finding : checkup.findings) {
    findings.emplace_back(
        Json::Object{{"kind", kFindingNames[static_cast<std::size_t>(finding.kind)]},
                     {"file", finding.fault.file},
                     {"offset", finding.fault.offset},
                     {"cause", finding.fault.cause},
                     {"lost", finding.loss ? loss_json(checkup, *finding.loss) : Json()}});
  }
  return Json::Object{{"sound", checkup.is_sound()},
                      {"files", checkup.files},
                      {"bytes", checkup.bytes},
                      {"frames", checkup.frames},
                      {"findings", std::move(findings)},
                      {"repaired", checkup.mended},
                      {"saved", Json::Array(checkup.saved.begin(), checkup.saved.end())}};
}

}  // namespace switchyard::storage
