// Makes and checks password hashes. Slow by design, so never on a shard; any other thread.
#pragma once

#include <string>
#include <string_view>

#include "control/rules/hash_memory.h"
#include "dataplane/api/settings.h"

namespace switchyard {

// Argon2id, with a new salt.
Result<std::string> hash_password(std::string_view password);

// Whether it is Mosquitto's $6$ or $7$, or $argon2id$, at a cost that a login can afford. It is
// quick, and its error quotes none of the hash.
Result<> check_password_hash(std::string_view hash);

// Compares in constant time. A hash that is empty or bad matches nothing, and takes as long to say
// so as one from `hash_password`.
bool password_matches(std::string_view hash, std::string_view password);
bool password_matches(std::string_view hash, std::string_view password, HashMemory& memory);

// From the kernel's generator.
std::string random_bytes(std::size_t count);

}  // namespace switchyard
