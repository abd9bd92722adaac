#include "dataplane/mqtt/plain.h"

#include "dataplane/mqtt/text.h"

namespace switchyard::mqtt {
namespace {

// With no NUL either.
bool is_ascii(Bytes text) {
  using Word = std::uint64_t;
  constexpr Word kOnes = 0x0101'0101'0101'0101;
  if (text.size() < sizeof(Word)) {
    bool plain = true;
    for (const char byte : text) plain &= static_cast<signed char>(byte) > 0;
    return plain;
  }
  // Taking one from a NUL sets its top bit.
  const auto suspects_at = [&](std::size_t at) {
    const auto word = load<Word>(text.data() + at);
    return word | (word - kOnes);
  };
  const std::size_t last = text.size() - sizeof(Word);
  Word suspects = suspects_at(last);
  for (std::size_t at = 0; at < last; at += sizeof(Word)) suspects |= suspects_at(at);
  return (suspects & kOnes << 7) == 0;
}

}  // namespace

bool are_plain_properties(Bytes properties) {
  PropertySet seen = {};
  Reader reader(properties);
  for (bool is_plain = true; is_plain && reader.ok();) {
    if (reader.empty()) return true;
    const auto id = static_cast<PropertyId>(reader.u8());
    switch (id) {
      case PropertyId::user_property:
        is_plain = is_ascii(reader.counted()) && is_ascii(reader.counted());
        continue;
      case PropertyId::payload_format: is_plain = reader.u8() <= 1; break;
      case PropertyId::message_expiry: reader.u32(); break;
      case PropertyId::content_type: is_plain = is_ascii(reader.counted()); break;
      case PropertyId::response_topic: is_plain = is_plain_topic(reader.counted()); break;
      case PropertyId::correlation_data: reader.counted(); break;
      default: return false;
    }
    is_plain &= !seen.has(id);
    seen.add(id);
  }
  return false;
}

}  // namespace switchyard::mqtt
