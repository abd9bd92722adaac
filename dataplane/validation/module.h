// Checks messages against the event catalog, and keeps those that it rejects. One shard's thread
// only.
#pragma once

#include "dataplane/validation/payload_checks.h"
#include "dataplane/validation/quarantine.h"

namespace switchyard {

struct ValidationModule {
  ValidationModule(Runtime& runtime, PersistenceModule& persistence);

  Validation validation;
  PayloadChecks payload_checks;
  Quarantine quarantine;
};

}  // namespace switchyard
