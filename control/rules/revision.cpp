#include "control/rules/revision.h"

#include <fmt/format.h>

#include <unordered_set>

#include "control/common/encodings.h"

namespace switchyard {
namespace {

std::string stored_form(const access::User& user) {
  Json::Object object = describe(user);
  if (!user.password_hash.empty()) object.push_back({"password_hash", user.password_hash});
  return Json(std::move(object)).dump();
}

// Such as "password, profile".
std::string what_differs(const access::User& before, const access::User& after) {
  std::vector<std::string_view> parts;
  if (before.password_hash != after.password_hash) parts.emplace_back("password");
  if (before.profile != after.profile) parts.emplace_back("profile");
  if (before.attributes != after.attributes) parts.emplace_back("attributes");
  return fmt::format("{}", fmt::join(parts, ", "));
}

bool is_built_in(std::string_view profile) {
  return profile == access::AclSnapshot::kDefault || profile == access::AclSnapshot::kAnonymous;
}

}  // namespace

AccessRevision::AccessRevision(const AccessRules& base)
    : acl_snapshot_(std::make_shared<access::AclSnapshot>(*base.acl_snapshot)),
      profiles_(base.profiles) {}

void AccessRevision::set_profile(const std::string& name,
                                 std::shared_ptr<const ProfileEntry> profile) {
  std::shared_ptr<const ProfileEntry>& entry = profiles_[name];
  if (entry != nullptr && entry->text == profile->text) return;
  (entry != nullptr ? difference_.profiles.changed : difference_.profiles.added).push_back(name);
  entry = std::move(profile);
  acl_snapshot_->profiles.set(entry->compiled);
  writes_.push_back({stored::kProfile, name, entry->text});
}

void AccessRevision::remove_profile(const std::string& name) {
  if (!profiles_.contains(name)) throw no_such("profile", name);
  if (is_built_in(name))
    throw Refusal(Status::conflict, in_quotes(name) + " is built in: it can only be replaced");
  erase_profile(name);
  require_profiles_of_users();
}

void AccessRevision::require_profiles_of_users() const {
  acl_snapshot_->users.for_each([&](const auto& user) {
    if (profiles_.contains(user->profile)) return;
    throw Refusal(Status::conflict, fmt::format("the profile {} is in use, as by the user {}",
                                                in_quotes(user->profile), in_quotes(user->name)));
  });
}

void AccessRevision::erase_profile(const std::string& name) {
  profiles_.erase(name);
  acl_snapshot_->profiles.erase(name);
  difference_.profiles.removed.push_back(name);
  writes_.push_back({stored::kProfile, name, std::nullopt});
}

void AccessRevision::set_user(UserDraft draft) {
  SWITCHYARD_ASSERT(!draft.password);
  access::User& user = draft.user;
  if (!profiles_.contains(user.profile)) {
    throw Refusal(Status::invalid, "there is no profile " + in_quotes(user.profile),
                  draft.profile_field);
  }
  if (const access::User* const before = acl_snapshot_->users.find(user.name).get()) {
    if (user.password_hash.empty()) user.password_hash = before->password_hash;
    const std::string differs = what_differs(*before, user);
    if (differs.empty()) return;
    last_user_change_ = differs;
    difference_.users.changed.push_back(user.name);
  } else {
    difference_.users.added.push_back(user.name);
  }
  if (!std::exchange(acl_snapshot_->has_had_users, true))
    writes_.push_back({stored::kFact, stored::kHasHadUsers, "true"});
  writes_.push_back({stored::kUser, user.name, stored_form(user)});
  acl_snapshot_->users.set(std::make_shared<const access::User>(std::move(user)));
}

void AccessRevision::remove_user(const std::string& name) {
  if (acl_snapshot_->users.find(name) == nullptr) throw no_such("user", name);
  acl_snapshot_->users.erase(name);
  difference_.users.removed.push_back(name);
  writes_.push_back({stored::kUser, name, std::nullopt});
}

void AccessRevision::replace_all(RulesDocument document) {
  if (document.profiles) replace_profiles(*document.profiles);
  if (document.users) replace_users(std::move(*document.users));
  if (!difference_.profiles.removed.empty()) require_profiles_of_users();
}

void AccessRevision::replace_profiles(const Profiles& profiles) {
  std::vector<std::string> gone;
  for (const auto& entry : profiles_) {
    if (!profiles.contains(entry.first) && !is_built_in(entry.first)) gone.push_back(entry.first);
  }
  for (const std::string& name : gone) erase_profile(name);
  for (const auto& [name, profile] : profiles) set_profile(name, profile);
}

void AccessRevision::replace_users(std::vector<UserDraft> users) {
  std::unordered_set<std::string_view> kept(users.size());
  for (const UserDraft& draft : users) kept.insert(draft.user.name);
  std::vector<std::string> gone;
  acl_snapshot_->users.for_each([&](const auto& user) {
    if (!kept.contains(user->name)) gone.push_back(user->name);
  });
  for (const std::string& name : gone) remove_user(name);
  for (UserDraft& draft : users) set_user(std::move(draft));
}

std::vector<std::string> AccessRevision::summary() const {
  std::vector<std::string> parts;
  difference_.profiles.count_into(parts, "profile");
  difference_.users.count_into(parts, "user");
  if (difference_.users.changed.size() == 1) parts.push_back("new " + last_user_change_);
  return parts;
}

}  // namespace switchyard
