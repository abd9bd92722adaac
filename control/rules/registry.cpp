#include "control/rules/registry.h"

#include "control/common/text_file.h"
#include "control/rules/passwords.h"

namespace switchyard {

namespace {

void restore_rules(AccessRules& rules, StoredEntries& entries) {
  const auto acl_snapshot = std::make_shared<access::AclSnapshot>();
  if (const auto before = std::exchange(rules.acl_snapshot, acl_snapshot)) {
    *acl_snapshot = *before;
  } else {
    rules.profiles = initial_profiles();
    for (const auto& entry : rules.profiles) acl_snapshot->profiles.set(entry.second->compiled);
  }
  for (const Store::Write& write : entries.writes) {
    if (!write.value && write.kind == stored::kUser) acl_snapshot->users.erase(write.name);
    if (!write.value && write.kind == stored::kProfile && rules.profiles.erase(write.name) != 0)
      acl_snapshot->profiles.erase(write.name);
  }
  entries.read(stored::kProfile, [&](const std::string& name, const Field& body) {
    acl_snapshot->profiles.set((rules.profiles[name] = read_profile(name, body))->compiled);
  });
  entries.read(stored::kUser, [&](const std::string& name, const Field& body) {
    access::User user = read_user(name, body).user;
    if (!rules.profiles.contains(user.profile)) body.refuse("its profile is missing");
    acl_snapshot->users.set(std::make_shared<const access::User>(std::move(user)));
  });
  entries.read(stored::kFact, [&](const std::string& name, const Field& value) {
    if (name == stored::kHasHadUsers) acl_snapshot->has_had_users = value.flag();
  });
}

Result<> apply_initial_rules(const std::filesystem::path& path,
                             const AccessRegistry::Apply& apply_whole) {
  constexpr std::size_t kLargestFileMiB = 256;  // As much as the REST API takes.
  Result<std::string> text = read_text_file(path, kLargestFileMiB);
  if (!text) return Error{"cannot apply the initial rules: " + text.error().message};
  try {
    apply_whole("(initial rules)", Json::parse(*text));
  } catch (const Refusal& refusal) {
    return Error{"cannot apply the initial rules " + path.string() + ": " + refusal.what()};
  }
  return {};
}

}  // namespace

Result<> AccessRegistry::load(const std::filesystem::path& initial_rules,
                              const Apply& apply_whole) {
  if (Result<> read = load_with(restore_rules); !read) return read;
  bool has_changed = false;
  Result<> read = store_.read(stored::kFact, [&](std::string_view name, std::string_view) {
    has_changed = has_changed || name == stored::kHasChanged;
  });
  if (!read || has_changed || initial_rules.empty()) return read;
  return apply_initial_rules(initial_rules, apply_whole);
}

void AccessRegistry::follow(std::span<const Store::Write> writes) {
  if (touches(writes, {stored::kUser, stored::kProfile})) follow_with(writes, restore_rules);
}

// Done before a change begins, so that no other waits for it. If the stored hash is replaced
// meanwhile, the one kept here is still a hash of the password that was asked for.
void AccessRegistry::hash_password_of(UserDraft& draft) const {
  if (!draft.password) return;
  const auto user = snapshot()->acl_snapshot->users.find(draft.user.name);
  // A new salt would disconnect the user for nothing.
  const bool is_same = user != nullptr && password_matches(user->password_hash, *draft.password);
  draft.user.password_hash =
      is_same ? user->password_hash : or_refuse(hash_password(*draft.password), Status::failed);
  draft.password.reset();
}

AccessRegistry::Outcome AccessRegistry::set_user(const std::string& actor, UserDraft draft) {
  hash_password_of(draft);
  return change({.actor = actor, .action = "user.set", .subject = draft.user.name},
                [&](AccessRevision& revision) { revision.set_user(std::move(draft)); });
}

void AccessRegistry::remove_user(const std::string& actor, const std::string& name) {
  change({.actor = actor, .action = "user.delete", .subject = name},
         [&](AccessRevision& revision) { revision.remove_user(name); });
}

AccessRegistry::Outcome AccessRegistry::set_profile(
    const std::string& actor, const std::string& name,
    const std::shared_ptr<const ProfileEntry>& profile) {
  return change({.actor = actor, .action = "profile.set", .subject = name},
                [&](AccessRevision& revision) { revision.set_profile(name, profile); });
}

void AccessRegistry::remove_profile(const std::string& actor, const std::string& name) {
  change({.actor = actor, .action = "profile.delete", .subject = name},
         [&](AccessRevision& revision) { revision.remove_profile(name); });
}

AccessDifference AccessRegistry::apply(Transaction& transaction, RulesDocument document) {
  if (document.users) {
    for (UserDraft& draft : *document.users) hash_password_of(draft);
  }
  const auto edit = [&](AccessRevision& revision) { revision.replace_all(std::move(document)); };
  return stage(transaction, edit).difference;
}

}  // namespace switchyard
