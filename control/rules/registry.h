// Holds the users and profiles, and makes each change first durable and then effective. A change
// that is refused throws a Refusal, and leaves everything as it was. Any thread but a shard's.
#pragma once

#include <filesystem>

#include "control/rules/current.h"
#include "control/rules/revision.h"

namespace switchyard {

// Gives `take` each of the store's entries of one kind. A Refusal ends it, with an error that names
// the entry.
using TakeEntry = std::function<void(const std::string& name, const Field& value)>;
Result<> read_entries(Store& store, std::string_view kind, const TakeEntry& take);

// The same for the entries that another node's change sets. It throws a Refusal.
void take_written(std::span<const Store::Write> writes, std::string_view kind,
                  const TakeEntry& take);
bool touches(std::span<const Store::Write> writes, std::initializer_list<std::string_view> kinds);
// The outcome of installing a change, with an error that says that it is stored all the same.
Result<> once_saved(const Result<>& installed);

class Registry {
 public:
  using Install = std::function<Result<>(const std::shared_ptr<const access::AclSnapshot>&)>;
  using Apply = std::function<void(const std::string& actor, const Json& document)>;
  // Stores the writes, of which there may be none, with others of its own. Or it throws.
  using Commit = std::function<void(std::vector<Store::Write> writes, const AuditRecord& record)>;

  explicit Registry(Store& store) : store_(store) {}

  // `initial_rules`, unless empty, names a document for `apply_whole` if the store has never
  // changed.
  Result<> load(const std::filesystem::path& initial_rules, const Apply& apply_whole);
  // From here on, each change returns only when `install` has.
  void install_with(Install install);
  // Puts in force what another node has committed.
  void follow(std::span<const Store::Write> writes);
  void close() { rules_.close(); }

  std::shared_ptr<const Rules> rules() const { return rules_.get(); }

  // `actor` is for the audit trail. What changes nothing is not recorded.
  struct Outcome {
    Difference difference;
    std::shared_ptr<const Rules> rules;
  };
  Outcome set_user(const std::string& actor, UserDraft draft);
  void remove_user(const std::string& actor, const std::string& name);
  Outcome set_profile(const std::string& actor, const std::string& name,
                      const std::shared_ptr<const ProfileEntry>& profile);
  void remove_profile(const std::string& actor, const std::string& name);
  Difference apply(const std::string& actor, RulesDocument document, bool is_dry_run,
                   const Commit& commit = {});

 private:
  Result<> read_store();
  Result<> apply_file(const std::filesystem::path& path, const Apply& apply_whole);
  void hash_password_of(UserDraft& draft) const;
  Outcome change(AuditRecord record, const std::function<void(Revision&)>& edit,
                 const Commit& commit = {});

  Store& store_;
  Install install_;
  Current<Rules> rules_;
};

}  // namespace switchyard
