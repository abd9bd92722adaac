#include "dataplane/persistence/module.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {

PersistenceModule::PersistenceModule(Runtime& runtime, io::Disk& disk,
                                     durable::RecoveredShard& recovered, log::FrameCheck check)
    : commits(runtime, disk, std::move(recovered.storage), check),
      state_log(runtime, commits.storage, recovered.state_log,
                durable::first_serial(commits.storage.run(), runtime.index)),
      metadata(state_log, std::move(recovered.state.metadata)), receipts(runtime, state_log),
      snapshots(runtime, commits, commits, state_log),
      recovery(runtime, commits, state_log, snapshots) {
  runtime.tasks.context.add(commits, recovery);

  runtime.hooks.add({
      .each_second = [this] { commits.storage.sync_if_idle(); },
      .has_news = [this] { return commits.storage.has_news() || recovery.has_news(); },
  });
  recovery.hooks.add(
      {.restore = [this](durable::RecoveredShard& stored) { receipts.restore(stored); }});
  snapshots.add_writer([this](const Snapshots::HasTime&) {
    receipts.write_snapshot();
    metadata.write_snapshot();
    return true;
  });
}

}  // namespace switchyard
