// Holds the views, and makes each change first durable and then effective. A change that is refused
// throws a Refusal, and leaves everything as it was. Any thread but a shard's.
#pragma once

#include "control/streams/registry.h"
#include "control/views/revision.h"

namespace switchyard {

class ViewRegistry {
 public:
  using Install = std::function<Result<>(const std::shared_ptr<const views::Directory>&)>;
  struct Outcome {
    Difference::Names difference;
    std::shared_ptr<const ViewBook> book;
  };

  ViewRegistry(Store& store, std::size_t shards) : store_(store), shards_(shards) {}

  Result<> load();
  // From here on, each change returns only when `install` has.
  void install_with(Install install);
  void close() { book_.close(); }

  std::shared_ptr<const ViewBook> book() const { return book_.get(); }
  std::shared_ptr<const views::Directory> directory() const;

  // `actor` is for the audit trail. What changes nothing is neither recorded nor installed.
  Outcome set(const std::string& actor, const std::string& name, const Field& body);
  void remove(const std::string& actor, const std::string& name);

  // Applies a whole document of rules in one transaction. Its views, if it has that section,
  // replace these; the rest is as in StreamRegistry.
  struct Applied : StreamRegistry::Applied {
    Outcome views;
  };
  Applied apply(const std::string& actor, const Json& document, StreamRegistry& streams,
                Registry& rules, bool is_dry_run);

 private:
  Outcome change(AuditRecord record, const std::function<void(ViewRevision&)>& edit);
  // Stores `writes` with the revision's own, or throws.
  void save(const ViewRevision& revision, std::vector<Store::Write> writes, AuditRecord record);
  Result<> put_in_force(const ViewRevision& revision);

  Store& store_;
  const std::size_t shards_;
  Install install_;
  Current<ViewBook> book_;
};

}  // namespace switchyard
