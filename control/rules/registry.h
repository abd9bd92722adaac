// The registry of users and profiles. Any thread but a shard's.
#pragma once

#include <filesystem>

#include "control/rules/revision.h"
#include "control/store/registry.h"

namespace switchyard {

class AccessRegistry : public Registry<AccessRules, AccessRevision> {
 public:
  using Apply = std::function<void(const std::string& actor, const Json& document)>;

  explicit AccessRegistry(Store& store) : Registry(store) {}

  // `initial_rules`, unless empty, names a document for `apply_whole` if the store has never
  // changed.
  Result<> load(const std::filesystem::path& initial_rules, const Apply& apply_whole);
  // Installs a change that another node has saved.
  void follow(std::span<const Store::Write> writes);

  // `actor` is for the audit trail.
  Outcome set_user(const std::string& actor, UserDraft draft);
  void remove_user(const std::string& actor, const std::string& name);
  Outcome set_profile(const std::string& actor, const std::string& name,
                      const std::shared_ptr<const ProfileEntry>& profile);
  void remove_profile(const std::string& actor, const std::string& name);
  // Stages the sections that the document has, in place of these.
  AccessDifference apply(Transaction& transaction, RulesDocument document);

 private:
  void customize(Transaction::Part& part, AccessRevision& /*revision*/) override {
    part.leads_summary = true;
  }
  void hash_password_of(UserDraft& draft) const;
};

}  // namespace switchyard
