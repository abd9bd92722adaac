// The registry of the catalog's events. Any thread but a shard's.
#pragma once

#include "control/catalog/asyncapi_import.h"
#include "control/catalog/revision.h"
#include "control/views/registry.h"

namespace switchyard {

// The writes that save a revision.
std::vector<Store::Write> writes_of(const EventRevision& revision);

class EventRegistry : public Registry<EventSnapshot, EventRevision> {
 public:
  struct ChangeOptions {
    bool is_dry_run = false;
    OnBreak on_break = OnBreak::refuse;
  };

  EventRegistry(Store& store, std::size_t shards) : Registry(store), shards_(shards) {}

  Result<> load();
  // Installs a change that another node has saved.
  void follow(std::span<const Store::Write> writes);

  // `actor` is for the audit trail.
  Outcome set(const std::string& actor, const std::string& name, const Field& body,
              OnBreak on_break);
  // As `set`, but a name that is taken is a conflict.
  Outcome create(const std::string& actor, const std::string& name, const Field& body);
  void remove(const std::string& actor, const std::string& name);

  // Sets an event for each channel of an AsyncAPI document in one transaction, and removes none.
  struct Imported {
    ChangedNames difference;
    std::size_t unchanged = 0;
    std::vector<std::string> warnings;
  };
  Imported import_document(const std::string& actor, Bytes text, const ImportOptions& options,
                           ChangeOptions change_options);

  // Applies a whole document of rules in one transaction. Its events, if it has that section,
  // replace these; the rest is as in ViewRegistry.
  struct Applied : ViewRegistry::Applied {
    Outcome events;
  };
  Applied apply(const std::string& actor, const Json& document, ViewRegistry& views,
                StreamRegistry& streams, AccessRegistry& rules, ChangeOptions change_options);

 private:
  const std::size_t shards_;
};

}  // namespace switchyard
