// The registry of views. Any thread but a shard's.
#pragma once

#include "control/streams/registry.h"
#include "control/views/revision.h"

namespace switchyard {

// The writes that save a revision.
std::vector<Store::Write> writes_of(const ViewRevision& revision);

class ViewRegistry : public Registry<ViewSnapshot, ViewRevision> {
 public:
  ViewRegistry(Store& store, std::size_t shards) : Registry(store), shards_(shards) {}

  Result<> load();
  // Installs a change that another node has saved.
  void follow(std::span<const Store::Write> writes);

  // `actor` is for the audit trail.
  Outcome set(const std::string& actor, const std::string& name, const Field& body);
  void remove(const std::string& actor, const std::string& name);

  // Stages a document of rules. Its views, if it has that section, replace these; the rest is as in
  // StreamRegistry.
  struct Applied : StreamRegistry::Applied {
    Outcome views;
  };
  Applied apply(Transaction& transaction, const Json& document, StreamRegistry& streams,
                AccessRegistry& rules);

 private:
  const std::size_t shards_;
};

}  // namespace switchyard
