// Holds the views, and makes each change first durable and then effective. A change that is refused
// throws a Refusal, and leaves everything as it was. Any thread but a shard's.
#pragma once

#include "control/rules/keeper.h"
#include "control/streams/registry.h"
#include "control/views/revision.h"

namespace switchyard {

class ViewRegistry : public Keeper<ViewBook, ViewRevision> {
 public:
  ViewRegistry(Store& store, std::size_t shards) : Keeper(store), shards_(shards) {}

  Result<> load();
  // Puts in force what another node has committed.
  void follow(std::span<const Store::Write> writes);

  // `actor` is for the audit trail. What changes nothing is neither recorded nor installed.
  Outcome set(const std::string& actor, const std::string& name, const Field& body);
  void remove(const std::string& actor, const std::string& name);

  // Applies a whole document of rules in one transaction. Its views, if it has that section,
  // replace these; the rest is as in StreamRegistry.
  struct Applied : StreamRegistry::Applied {
    Outcome views;
  };
  Applied apply(const std::string& actor, const Json& document, StreamRegistry& streams,
                Registry& rules, bool is_dry_run, const Registry::Commit& commit = {});

 private:
  const std::size_t shards_;
};

}  // namespace switchyard
