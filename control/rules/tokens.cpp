#include "control/rules/tokens.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include "control/common/encodings.h"
#include "control/rules/passwords.h"
#include "control/rules/revision.h"

namespace switchyard {
namespace {

// A secret has 256 random bits, so a quick hash is enough.
std::string digest_of(std::string_view secret) {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SWITCHYARD_ASSERT(SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(),
                           digest) != nullptr);
  return to_hex(bytes_of(digest));
}

void refuse_file_token(const std::string& name) {
  if (name == Tokens::kFileTokenName) {
    throw Refusal(Status::conflict,
                  "admin.token is a file in the data folder: delete it and restart for a new one");
  }
}

}  // namespace

Tokens::Tokens(Store& store, std::string_view file_token) : store_(store) {
  by_digest_[digest_of(file_token)] = {kFileTokenName, Role::admin};
}

Result<> Tokens::load() {
  return store_.read(stored::kToken, std::bind_front(&Tokens::take, this));
}

void Tokens::follow(std::span<const Store::Write> writes) {
  const std::lock_guard change_lock(change_mutex_);
  for (const Store::Write& write : writes) {
    if (write.kind != stored::kToken) continue;
    forget(write.name);
    if (write.value) take(write.name, *write.value);
  }
}

void Tokens::take(std::string_view name, std::string_view text) {
  const Json value = Json::parse(text);
  const Field body(value, "the token " + in_quotes(name));
  const std::chrono::seconds created(body.at("created").whole_number(UINT32_MAX));
  const std::lock_guard lock(mutex_);
  by_digest_[body.at("sha256").text()] = {
      std::string(name), static_cast<Role>(body.at("role").choice(kRoleNames)), WallTime(created)};
}

std::optional<Token> Tokens::identify(std::string_view secret) const {
  const std::string digest = digest_of(secret);
  const std::lock_guard lock(mutex_);
  const auto found = by_digest_.find(digest);
  return found != by_digest_.end() ? std::optional(found->second) : std::nullopt;
}

std::map<std::string, Token> Tokens::all() const {
  std::map<std::string, Token> tokens;
  const std::lock_guard lock(mutex_);
  for (const auto& entry : by_digest_) tokens.emplace(entry.second.name, entry.second);
  tokens.erase(kFileTokenName);
  return tokens;
}

Tokens::Issued Tokens::issue(const std::string& actor, const std::string& name, Role role) {
  check_name(name, "name");
  refuse_file_token(name);
  const std::lock_guard change_lock(change_mutex_);
  const std::map<std::string, Token> before = all();
  const auto created = std::chrono::floor<std::chrono::seconds>(wall_time_now());
  Issued issued{{name, role, created}, to_hex(random_bytes(32)), !before.contains(name)};
  if (issued.is_new && before.size() >= kMostTokens)
    throw Refusal(Status::conflict, fmt::format("there are {} tokens; delete one", kMostTokens));

  const std::string digest = digest_of(issued.secret);
  const std::string role_name(kRoleNames[static_cast<std::size_t>(role)]);
  const Json value = Json::Object{
      {"role", role_name}, {"sha256", digest}, {"created", created.time_since_epoch().count()}};
  const Store::Write writes[] = {{stored::kToken, name, value.dump()},
                                 {stored::kFact, stored::kHasChanged, "true"}};
  const AuditRecord record{
      .actor = actor, .action = "token.set", .subject = name, .detail = "role " + role_name};
  or_refuse(store_.commit(writes, record), Status::failed);
  forget(name);
  const std::lock_guard lock(mutex_);
  by_digest_[digest] = issued.token;
  return issued;
}

void Tokens::revoke(const std::string& actor, const std::string& name) {
  refuse_file_token(name);
  const std::lock_guard change_lock(change_mutex_);
  if (!all().contains(name)) throw no_such("token", name);
  const Store::Write writes[] = {{stored::kToken, name, std::nullopt}};
  or_refuse(store_.commit(writes, {.actor = actor, .action = "token.delete", .subject = name}),
            Status::failed);
  forget(name);
}

void Tokens::forget(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::erase_if(by_digest_, [&](const auto& entry) { return entry.second.name == name; });
}

}  // namespace switchyard
