#include "control/rules/passwords.h"

#include <argon2.h>
#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <sys/random.h>

#include <vector>

#include "control/common/text.h"
#include "dataplane/base/base64.h"

namespace switchyard {
namespace {

constexpr std::size_t kLongestHash = 512;
constexpr std::size_t kSha512Size = 64;
// Each of these limits is about a second of one CPU.
constexpr std::uint32_t kMostIterations = 1'000'000;
constexpr std::uint64_t kMostPassesTimesKiB = 1024 * kKiB;
constexpr std::uint32_t kMostMemoryKiB = 256 * kKiB;
constexpr std::uint32_t kMostLanes = 16;

struct ParsedHash {
  enum class Scheme : std::uint8_t { sha512, pbkdf2, argon2id };

  Scheme scheme = Scheme::argon2id;
  std::uint32_t iterations = 2;
  std::uint32_t memory_kib = 19 * kKiB;
  std::uint32_t lanes = 1;
  std::string salt = std::string(16, '\0');
  std::string digest = std::string(32, '\0');
};

// 0 when it is not the prefix and then a number.
std::uint32_t number_after(std::string_view prefix, std::string_view text) {
  return text.starts_with(prefix)
             ? parse_number<std::uint32_t>(text.substr(prefix.size())).value_or(0)
             : 0;
}

Result<> read_argon2_costs(std::string_view version, std::string_view text, ParsedHash& stored) {
  const std::vector<std::string_view> costs = split<Bytes>(text, ',');
  if (version != "v=19" || costs.size() != 3)
    return Error{"an Argon2id hash is $argon2id$v=19$m=KIB,t=PASSES,p=LANES$SALT$HASH"};
  stored.memory_kib = number_after("m=", costs[0]);
  stored.iterations = number_after("t=", costs[1]);
  stored.lanes = number_after("p=", costs[2]);
  if (stored.lanes == 0 || stored.lanes > kMostLanes || stored.iterations == 0 ||
      stored.memory_kib < 8 * stored.lanes || stored.memory_kib > kMostMemoryKiB ||
      std::uint64_t{stored.memory_kib} * stored.iterations > kMostPassesTimesKiB) {
    return Error{
        fmt::format("Argon2id needs p from 1 to {}, m from 8p to {}, and m times t from 8 to {}",
                    kMostLanes, kMostMemoryKiB, kMostPassesTimesKiB)};
  }
  return {};
}

Result<ParsedHash> parse(std::string_view hash) {
  const Error shape{"a hash is $6$SALT$HASH, $7$ITERATIONS$SALT$HASH or $argon2id$..."};
  if (!hash.starts_with('$') || hash.size() > kLongestHash) return shape;
  const std::vector<std::string_view> parts = split<Bytes>(hash.substr(1), '$');
  ParsedHash stored;
  if (parts[0] == "6" && parts.size() == 3) {
    stored.scheme = ParsedHash::Scheme::sha512;
  } else if (parts[0] == "7" && parts.size() == 4) {
    stored.scheme = ParsedHash::Scheme::pbkdf2;
    stored.iterations = number_after("", parts[1]);
    if (stored.iterations == 0 || stored.iterations > kMostIterations)
      return Error{fmt::format("a $7$ hash needs from 1 to {} iterations", kMostIterations)};
  } else if (parts[0] == "argon2id" && parts.size() == 5) {
    if (const Result<> read = read_argon2_costs(parts[1], parts[2], stored); !read)
      return read.error();
  } else {
    return shape;
  }

  stored.salt = from_base64(parts[parts.size() - 2]).value_or("");
  stored.digest = from_base64(parts.back()).value_or("");
  if (stored.scheme == ParsedHash::Scheme::argon2id) {
    if (stored.salt.size() < ARGON2_MIN_SALT_LENGTH || stored.digest.size() < 16)
      return Error{"the salt must be base64 of 8 bytes or more, and the hash of 16 or more"};
  } else if (stored.salt.empty() || stored.digest.size() != kSha512Size) {
    return Error{"the salt must be base64, and the hash base64 of 64 bytes, as Mosquitto's are"};
  }
  return stored;
}

std::uint8_t* bytes_in(std::string& text) { return reinterpret_cast<std::uint8_t*>(text.data()); }

// The library wipes the memory before it gives it back.
bool run_argon2(argon2_context context, HashMemory& memory) {
  thread_local HashMemory* lent = nullptr;  // The callbacks take no argument of the caller's.
  lent = &memory;
  context.allocate_cbk = [](std::uint8_t** start, std::size_t bytes) -> int {
    *start = lent->at_least(bytes);
    return *start != nullptr ? ARGON2_OK : ARGON2_MEMORY_ALLOCATION_ERROR;
  };
  context.free_cbk = [](std::uint8_t* /*start*/, std::size_t /*bytes*/) {};
  const bool done = argon2_ctx(&context, Argon2_id) == ARGON2_OK;
  lent = nullptr;
  return done;
}

// Nothing when memory is short.
std::optional<std::string> derive(ParsedHash stored, std::string password, HashMemory& memory) {
  std::string digest(stored.digest.size(), '\0');
  bool done = false;
  if (stored.scheme == ParsedHash::Scheme::sha512) {
    password += stored.salt;
    done = EVP_Digest(password.data(), password.size(), bytes_in(digest), nullptr, EVP_sha512(),
                      nullptr) == 1;
  } else if (stored.scheme == ParsedHash::Scheme::pbkdf2) {
    done =
        PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()), bytes_in(stored.salt),
                          static_cast<int>(stored.salt.size()), static_cast<int>(stored.iterations),
                          EVP_sha512(), static_cast<int>(digest.size()), bytes_in(digest)) == 1;
  } else {
    argon2_context context{.out = bytes_in(digest),
                           .outlen = static_cast<std::uint32_t>(digest.size()),
                           .pwd = bytes_in(password),
                           .pwdlen = static_cast<std::uint32_t>(password.size()),
                           .salt = bytes_in(stored.salt),
                           .saltlen = static_cast<std::uint32_t>(stored.salt.size()),
                           .t_cost = stored.iterations,
                           .m_cost = stored.memory_kib,
                           .lanes = stored.lanes,
                           .threads = 1,  // The simpler calls start a thread for each lane.
                           .version = ARGON2_VERSION_13};
    done = run_argon2(context, memory);
  }
  OPENSSL_cleanse(password.data(), password.size());
  return done ? std::optional(std::move(digest)) : std::nullopt;
}

std::string unpadded_base64(std::string_view bytes) {
  const std::string text = to_base64(bytes);
  return text.substr(0, text.find('='));
}

}  // namespace

Result<std::string> hash_password(std::string_view password) {
  ParsedHash stored;
  stored.salt = random_bytes(stored.salt.size());
  HashMemory memory;
  const std::optional<std::string> digest = derive(stored, std::string(password), memory);
  if (!digest) return Error{"there is not enough memory to hash a password"};
  return fmt::format("$argon2id$v=19$m={},t={},p={}${}${}", stored.memory_kib, stored.iterations,
                     stored.lanes, unpadded_base64(stored.salt), unpadded_base64(*digest));
}

Result<> check_password_hash(std::string_view hash) {
  if (const Result<ParsedHash> stored = parse(hash); !stored) return stored.error();
  return {};
}

bool password_matches(std::string_view hash, std::string_view password) {
  HashMemory memory;
  return password_matches(hash, password, memory);
}

bool password_matches(std::string_view hash, std::string_view password, HashMemory& memory) {
  Result<ParsedHash> parsed = parse(hash);
  const ParsedHash stored = parsed ? *parsed : ParsedHash();
  const std::optional<std::string> digest = derive(stored, std::string(password), memory);
  return digest && CRYPTO_memcmp(digest->data(), stored.digest.data(), digest->size()) == 0 &&
         parsed;
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  SWITCHYARD_ASSERT(getentropy(bytes.data(), count) == 0);
  return bytes;
}

}  // namespace switchyard
