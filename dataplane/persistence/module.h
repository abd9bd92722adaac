// Keeps a shard's state on disk, and brings it back at a start. It calls the modules above it only
// through what they register. One shard's thread only.
#pragma once

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/metadata_store.h"
#include "dataplane/persistence/receipts.h"
#include "dataplane/persistence/recovery.h"
#include "dataplane/persistence/snapshots.h"

#include "dataplane/persistence/session_store.h"

namespace switchyard {

struct PersistenceModule {
  PersistenceModule(Runtime& runtime, io::Disk& disk, durable::RecoveredShard& recovered,
                    log::FrameCheck check);

  Commits commits;
  StateLog state_log;
  SessionStore sessions{state_log, commits};
  MetadataStore metadata;
  Receipts receipts;
  Snapshots snapshots;
  Recovery recovery;
};

}  // namespace switchyard
