#include "dataplane/shard/view_authors.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// The values are stored, and sent to other nodes.
enum class AuthorKind : std::uint8_t { unknown, admin, anonymous, stored_user, certified_user };

// An author's bytes are this, the user name, and the client id.
struct AuthorHead {
  static constexpr std::uint8_t kUnsteered = UINT8_MAX;

  AuthorKind kind = AuthorKind::unknown;
  std::uint8_t steered_level = kUnsteered;
  std::uint16_t username_size = 0;
};

struct AuthorFields {
  // Bytes that make no sense give an unknown author.
  explicit AuthorFields(const Author& author) {
    Bytes rest = author.bytes();
    if (rest.size() < sizeof head) return;
    const auto given = record::take<AuthorHead>(rest);
    if (given.kind > AuthorKind::certified_user || given.username_size > rest.size()) return;
    head = given;
    username = rest.substr(0, head.username_size);
    client_id = rest.substr(head.username_size);
  }

  AuthorHead head;
  Bytes username;
  Bytes client_id;
};

// What a client's rights come from. It has none without a profile.
struct RightsSource {
  bool operator==(const RightsSource&) const = default;

  std::shared_ptr<const access::User> user;  // Null unless the rules have it.
  std::shared_ptr<const access::Profile> profile;
};

RightsSource rights_in(const access::AclSnapshot& rules, const AuthorFields& author) {
  const AuthorKind kind = author.head.kind;
  if (kind == AuthorKind::anonymous) return {nullptr, rules.profile_of(nullptr)};
  if (kind < AuthorKind::stored_user) return {};
  if (const auto& user = rules.users.find(author.username))
    return {user, rules.profile_of(user.get())};
  if (kind == AuthorKind::stored_user) return {};
  return {nullptr, rules.profiles.find(access::AclSnapshot::kDefault)};
}

// A session without an ACL context stands in for the admin API. The mesh's user passes on what
// clients of other sites have published, and those are not known here.
AuthorKind author_kind_of(const Session& session) {
  if (!session.acl) return AuthorKind::admin;
  const access::User* const user = session.acl.user();
  if (user == nullptr) return AuthorKind::anonymous;
  if (access::is_own_user(user)) return AuthorKind::unknown;
  return user->is_stored ? AuthorKind::stored_user : AuthorKind::certified_user;
}

}  // namespace

Author Authors::of(const AckToken& token) {
  if (scoped_ != nullptr) return *scoped_;
  const Session* const session = token.publisher.shard == shard_.index && !token.is_derived()
                                     ? shard_.sessions.find(token.publisher.id)
                                     : nullptr;
  return session != nullptr ? of(*session) : Author();
}

Author Authors::of(const Session& session) {
  const AuthorKind kind = author_kind_of(session);
  const Bytes username = kind >= AuthorKind::stored_user ? session.acl.user()->name : Bytes();
  const Bytes client_id = session.client_id.bytes();
  if (kind == AuthorKind::unknown || username.size() + client_id.size() > kLongestNames) return {};
  const AuthorHead head{.kind = kind, .username_size = static_cast<std::uint16_t>(username.size())};
  return from_bytes(draft_.assign(bytes_of(head)).append(username).append(client_id));
}

Author Authors::from_bytes(Bytes bytes) {
  if (bytes != last_.bytes()) last_ = {shard_.pool, bytes};
  return last_;
}

std::size_t Authors::steered_level(const Author& author) {
  const std::uint8_t level = AuthorFields(author).head.steered_level;
  return level == AuthorHead::kUnsteered ? views::kNoLevel : level;
}

// A level that is too high to store is lowered, which errs on the safe side.
Author Authors::with_steered_level(const Author& author, std::size_t level) {
  if (level == steered_level(author)) return author;
  AuthorFields fields(author);
  fields.head.steered_level =
      level == views::kNoLevel
          ? AuthorHead::kUnsteered
          : static_cast<std::uint8_t>(std::min<std::size_t>(level, AuthorHead::kUnsteered - 1));
  return from_bytes(
      draft_.assign(bytes_of(fields.head)).append(fields.username).append(fields.client_id));
}

bool Authors::may(const Author& author, Question question, Bytes topic) {
  const AuthorFields fields(author);
  if (fields.head.kind == AuthorKind::admin) return true;
  auto [user, profile] = rights_in(shard_.authorizer.acl_snapshot(), fields);
  if (profile == nullptr) return false;
  const access::User* const known = acl_.user();
  if (!acl_ || permitted_.bytes() != author.bytes() || &acl_.profile() != profile.get() ||
      user.get() != (known != nullptr && known->is_stored ? known : nullptr)) {
    if (user == nullptr && fields.head.kind == AuthorKind::certified_user) {
      user = std::make_shared<access::User>(
          access::User{.name = std::string(fields.username), .is_stored = false});
    }
    acl_ = {std::move(profile), std::move(user), fields.client_id};
    permitted_ = author;
  }
  return (acl_.*question)(topic).allowed;
}

bool Authors::has_other_rights(const Author& author, const access::AclSnapshot& earlier) const {
  const AuthorFields fields(author);
  return rights_in(earlier, fields) != rights_in(shard_.authorizer.acl_snapshot(), fields);
}

}  // namespace switchyard
