// What a level's text, or the start of a payload, looks like. Any thread.
#pragma once

#include <cstdint>

#include "dataplane/base/bytes.h"

namespace switchyard::discovery {

enum class Form : std::uint8_t {
  word,
  verb,     // In the past tense.
  version,  // v1
  number,   // 42, -7.5
  serial,   // van-07, but also co2
  opaque,   // A UUID, a hash, an address or a random key.
};

Form form_of(Bytes level);
bool is_uuid(Bytes level);
// What the serials of one series have in common: "van-" for van-07.
Bytes series_of(Bytes serial);

// The same for payloads that begin alike: JSON objects with one first key, or numbers, or text.
std::uint64_t form_of_payload(Bytes payload);
// The key of a JSON member whose value is the level's text, or nothing. The payload may be cut off.
Bytes key_of_value(Bytes payload, Bytes level);

}  // namespace switchyard::discovery
