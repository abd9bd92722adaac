#include "dataplane/api/storage_tools.h"

#include "dataplane/durable/state.h"
#include "dataplane/log/repair.h"
#include "dataplane/shard/frame_checks.h"

namespace switchyard {
namespace {

// Without one frame, a state log's later ones may be judged otherwise.
constexpr int kMostRepairPasses = 16;

// Reads frames as the shards will.
class ContentCheck {
 public:
  const char* operator()(const log::Name& name, const log::Frame& frame) {
    return log::holds_records(name.kind) ? check_state(name, frame)
                                         : check_messages(name.kind, frame);
  }

  // Serials and generations are made from a run's number, which therefore must never come again,
  // even if every journal is lost.
  std::uint32_t last_run(const log::Inspection& inspection) {
    forget_state();
    for (const log::RepairPlan& each : inspection.logs) {
      const log::Name& name = each.extent.name;
      if (name.kind == log::Kind::backlog) note_serial(name.id);
      if (name.kind == log::Kind::quarantine) note_serial(name.id);
      if (name.kind == log::Kind::state)
        note_serial(durable::first_serial(static_cast<std::uint32_t>(name.id), 0));
    }
    return std::max(inspection.last_run, last_run_);
  }

 private:
  const char* check_state(const log::Name& name, const log::Frame& frame) {
    if (std::exchange(state_log_, name) != name) forget_state();
    is_of_a_partition_ = name.kind == log::Kind::sessions;
    return state_.replay(frame);
  }

  // The serials of a session partition are not made from a run's number.
  void forget_state() {
    if (is_of_a_partition_) state_ = {};
    for (const auto& [serial, session] : state_.sessions) note_serial(serial);
    for (const auto& [serial, transaction] : state_.transactions) note_serial(serial);
    state_ = {};
  }

  void note_serial(durable::Serial serial) {
    last_run_ =
        std::max(last_run_, static_cast<std::uint32_t>(serial / durable::first_serial(1, 0)));
  }

  log::Name state_log_;
  bool is_of_a_partition_ = false;
  durable::State state_;
  std::uint32_t last_run_ = 0;
};

}  // namespace

Result<log::Inspection> inspect_log(io::Folder& folder, const ByteProgress& progress) {
  ContentCheck check;
  Result<log::Inspection> inspection = log::inspect(folder, {std::ref(check), progress});
  if (inspection) inspection->last_run = check.last_run(*inspection);
  return inspection;
}

Result<RepairedLog> repair_log(io::Folder& folder, const ByteProgress& progress) {
  RepairedLog repaired;
  for (int pass = 0; pass < kMostRepairPasses; ++pass) {
    Result<log::Inspection> inspection = inspect_log(folder, progress);
    if (!inspection) return inspection.error();
    for (const log::Finding& finding : inspection->findings) {
      if (pass == 0 || finding.kind == log::Finding::Kind::damage)
        repaired.findings.push_back(finding);
    }
    if (!inspection->has_damage()) {
      repaired.after = std::move(*inspection);
      return repaired;
    }
    Result<std::vector<std::string>> saved = log::repair(folder, *inspection);
    if (!saved) return saved.error();
    repaired.saved.insert(repaired.saved.end(), saved->begin(), saved->end());
  }
  return Error{folder.path_of("") + " is still damaged after being repaired; is the disk failing?"};
}

}  // namespace switchyard
