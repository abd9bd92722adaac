#include "control/rules/registry.h"

#include <fmt/core.h>

#include <cerrno>

#include "control/rules/encodings.h"
#include "control/rules/passwords.h"
#include "dataplane/api/whole_file.h"

namespace switchyard {

Result<> read_entries(Store& store, std::string_view kind, const TakeEntry& take) {
  return store.read(kind, [&](std::string_view name, std::string_view text) {
    try {
      take(std::string(name), Field::stored(Json::parse(text)));
    } catch (const Refusal& refusal) {
      throw std::runtime_error(fmt::format("the {} {}: {}", kind, in_quotes(name), refusal.what()));
    }
  });
}

void take_written(std::span<const Store::Write> writes, std::string_view kind,
                  const TakeEntry& take) {
  for (const Store::Write& write : writes) {
    if (write.kind == kind && write.value)
      take(write.name, Field::stored(Json::parse(*write.value)));
  }
}

bool touches(std::span<const Store::Write> writes, std::initializer_list<std::string_view> kinds) {
  return std::ranges::any_of(writes, [&](const Store::Write& write) {
    return std::ranges::count(kinds, write.kind) != 0;
  });
}

Result<> once_saved(const Result<>& installed) {
  if (!installed) return Error{"saved, but not yet in force: " + installed.error().message};
  return {};
}

Result<> Registry::load(const std::filesystem::path& initial_rules, const Apply& apply_whole) {
  if (Result<> read = read_store(); !read) return read;
  bool has_changed = false;
  Result<> read = store_.read(stored::kFact, [&](std::string_view name, std::string_view) {
    has_changed = has_changed || name == stored::kHasChanged;
  });
  if (!read || has_changed || initial_rules.empty()) return read;
  return apply_file(initial_rules, apply_whole);
}

namespace {

// In the order in which they must be read.
std::array<std::pair<std::string_view, TakeEntry>, 3> takers_of_rules(
    access::AclSnapshot& acl_snapshot, Profiles& profiles) {
  return {{{stored::kProfile,
            [&](const std::string& name, const Field& body) {
              acl_snapshot.profiles.set((profiles[name] = read_profile(name, body))->compiled);
            }},
           {stored::kUser,
            [&](const std::string& name, const Field& body) {
              access::User user = read_user(name, body).user;
              if (!profiles.contains(user.profile)) body.refuse("its profile is missing");
              acl_snapshot.users.set(std::make_shared<const access::User>(std::move(user)));
            }},
           {stored::kFact, [&](const std::string& name, const Field& value) {
              if (name == stored::kHasHadUsers) acl_snapshot.has_had_users = value.flag();
            }}}};
}

}  // namespace

Result<> Registry::read_store() {
  const auto acl_snapshot = std::make_shared<access::AclSnapshot>();
  Profiles profiles = initial_profiles();
  for (const auto& entry : profiles) acl_snapshot->profiles.set(entry.second->compiled);
  for (const auto& [kind, take] : takers_of_rules(*acl_snapshot, profiles)) {
    if (Result<> read = read_entries(store_, kind, take); !read) return read;
  }
  rules_.set(std::make_shared<const Rules>(Rules{acl_snapshot, std::move(profiles)}));
  return {};
}

void Registry::follow(std::span<const Store::Write> writes) {
  if (!touches(writes, {stored::kUser, stored::kProfile})) return;
  const auto turn = rules_.begin_change();
  const auto acl_snapshot = std::make_shared<access::AclSnapshot>(*rules()->acl_snapshot);
  Profiles profiles = rules()->profiles;
  for (const Store::Write& write : writes) {
    if (!write.value && write.kind == stored::kUser) acl_snapshot->users.erase(write.name);
    if (!write.value && write.kind == stored::kProfile && profiles.erase(write.name) != 0)
      acl_snapshot->profiles.erase(write.name);
  }
  for (const auto& [kind, take] : takers_of_rules(*acl_snapshot, profiles))
    take_written(writes, kind, take);
  rules_.set(std::make_shared<const Rules>(Rules{acl_snapshot, std::move(profiles)}));
  if (install_) or_refuse(install_(acl_snapshot), Status::unavailable);
}

Result<> Registry::apply_file(const std::filesystem::path& path, const Apply& apply_whole) {
  constexpr std::size_t kLargestFileMiB = 256;  // As much as the REST API takes.
  Result<std::string> text = read_whole_file(path, kLargestFileMiB);
  if (!text) return Error{"cannot apply the initial rules: " + text.error().message};
  try {
    apply_whole("(initial rules)", Json::parse(*text));
  } catch (const Refusal& refusal) {
    return Error{"cannot apply the initial rules " + path.string() + ": " + refusal.what()};
  }
  return {};
}

void Registry::install_with(Install install) {
  const auto turn = rules_.hold();
  install_ = std::move(install);
}

// Done before a change begins, so that no other waits for it. If the stored hash is replaced
// meanwhile, the one kept here is still a hash of the password that was asked for.
void Registry::hash_password_of(UserDraft& draft) const {
  if (!draft.password) return;
  const auto user = rules()->acl_snapshot->users.find(draft.user.name);
  // A new salt would disconnect the user for nothing.
  const bool is_same = user != nullptr && password_matches(user->password_hash, *draft.password);
  draft.user.password_hash =
      is_same ? user->password_hash : or_refuse(hash_password(*draft.password), Status::failed);
  draft.password.reset();
}

Registry::Outcome Registry::change(AuditRecord record, const std::function<void(Revision&)>& edit,
                                   const Commit& commit) {
  const auto turn = rules_.begin_change();
  const std::shared_ptr<const Rules> before = rules();
  Revision revision(*before);
  edit(revision);
  if (revision.difference().empty()) {
    if (commit) commit({}, record);
    return {{}, before};
  }

  record.at = wall_time_now();
  record.detail = revision.summary();
  revision.writes().push_back({stored::kFact, stored::kHasChanged, "true"});
  if (commit) {
    commit(std::move(revision.writes()), record);
  } else {
    or_refuse(store_.commit(revision.writes(), record), Status::failed);
  }
  const auto after = std::make_shared<const Rules>(revision.rules());
  rules_.set(after);
  if (install_) or_refuse(install_(after->acl_snapshot), Status::unavailable);
  return {revision.difference(), after};
}

Registry::Outcome Registry::set_user(const std::string& actor, UserDraft draft) {
  hash_password_of(draft);
  return change({.actor = actor, .action = "user.set", .subject = draft.user.name},
                [&](Revision& revision) { revision.set_user(std::move(draft)); });
}

void Registry::remove_user(const std::string& actor, const std::string& name) {
  change({.actor = actor, .action = "user.delete", .subject = name},
         [&](Revision& revision) { revision.remove_user(name); });
}

Registry::Outcome Registry::set_profile(const std::string& actor, const std::string& name,
                                        const std::shared_ptr<const ProfileEntry>& profile) {
  return change({.actor = actor, .action = "profile.set", .subject = name},
                [&](Revision& revision) { revision.set_profile(name, profile); });
}

void Registry::remove_profile(const std::string& actor, const std::string& name) {
  change({.actor = actor, .action = "profile.delete", .subject = name},
         [&](Revision& revision) { revision.remove_profile(name); });
}

Difference Registry::apply(const std::string& actor, RulesDocument document, bool is_dry_run,
                           const Commit& commit) {
  if (document.users) {
    for (UserDraft& draft : *document.users) hash_password_of(draft);
  }
  const auto edit = [&](Revision& revision) { revision.replace_all(std::move(document)); };
  if (!is_dry_run)
    return change({.actor = actor, .action = "config.apply"}, edit, commit).difference;
  Revision revision(*rules());
  edit(revision);
  return revision.difference();
}

}  // namespace switchyard
