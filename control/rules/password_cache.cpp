#include "control/rules/password_cache.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "control/rules/passwords.h"

namespace switchyard {

PasswordCache::PasswordCache(std::size_t capacity)
    : key_(random_bytes(32)), generation_size_(capacity / 2) {}

PasswordCache::Tag PasswordCache::tag_of(std::string_view hash, std::string_view password) const {
  std::string input(bytes_of(hash.size()));
  input.append(hash).append(password);
  unsigned char digest[EVP_MAX_MD_SIZE];
  SWITCHYARD_ASSERT(HMAC(EVP_sha256(), key_.data(), static_cast<int>(key_.size()),
                         reinterpret_cast<const unsigned char*>(input.data()), input.size(), digest,
                         nullptr) != nullptr);
  OPENSSL_cleanse(input.data(), input.size());
  return load<Tag>(reinterpret_cast<const char*>(digest));
}

bool PasswordCache::contains(const Tag& tag) {
  {
    const std::lock_guard lock(mutex_);
    if (young_.contains(tag)) return true;
    if (old_.erase(tag) == 0) return false;
  }
  add(tag);
  return true;
}

void PasswordCache::add(const Tag& tag) {
  std::set<Tag> retired;  // Freed after the lock is let go.
  const std::lock_guard lock(mutex_);
  if (young_.size() >= generation_size_) {
    retired.swap(old_);
    old_.swap(young_);
  }
  young_.insert(tag);
}

}  // namespace switchyard
