// The bearer tokens of the REST API. Only their digests are kept. A change that is refused throws
// a Refusal. Any thread but a shard's.
#pragma once

#include <map>
#include <mutex>

#include "control/store/store.h"

namespace switchyard {

enum class Role : std::uint8_t { read, admin };
inline constexpr std::string_view kRoleNames[] = {"read", "admin"};

struct Token {
  std::string name;
  Role role = Role::read;
  WallTime created;
};

class Tokens {
 public:
  // The token in the data folder's file goes by this name. It is not listed, and cannot be changed.
  static constexpr const char* kFileTokenName = "admin.token";
  static constexpr std::size_t kMostTokens = 1000;

  Tokens(Store& store, std::string_view file_token);
  Result<> load();
  // Takes up what another node has committed.
  void follow(std::span<const Store::Write> writes);

  std::optional<Token> identify(std::string_view secret) const;
  std::map<std::string, Token> all() const;

  struct Issued {
    Token token;
    std::string secret;
    bool is_new = false;
  };
  // The secret that the name had before stops working.
  Issued issue(const std::string& actor, const std::string& name, Role role);
  void revoke(const std::string& actor, const std::string& name);

 private:
  void take(std::string_view name, std::string_view text);
  void forget(const std::string& name);

  Store& store_;
  std::mutex change_mutex_;  // Held across the write to disk, which `identify` does not wait for.
  mutable std::mutex mutex_;
  // The time that a search takes tells of digests, and so nothing of secrets.
  std::map<std::string, Token> by_digest_;
};

}  // namespace switchyard
