// The channels of an AsyncAPI document as events. What cannot be taken throws a Refusal that names
// the cause and the place. Any thread but a shard's.
#pragma once

#include "control/catalog/asyncapi_document.h"
#include "control/catalog/snapshot.h"

namespace switchyard {

struct ImportOptions {
  // For every event, whatever the document or the catalog says.
  std::optional<catalog::Enforce> enforce;
  // A channel that cannot be taken is left out with a warning, and does not refuse the rest.
  bool skips_refused = false;
};

struct ImportedEvents {
  static constexpr std::size_t kMostWarnings = 1000;

  std::vector<EventDefinition> events;
  std::vector<std::string> warnings;  // On what was left out.
};

// A channel whose root is in `present` keeps that event's name, owner and mode, unless the channel
// comes from an export. `readers` is the number of shards.
ImportedEvents import_asyncapi(AsyncApiDocument& document, const EventSnapshot& present,
                               const ImportOptions& options, std::size_t readers);

}  // namespace switchyard
