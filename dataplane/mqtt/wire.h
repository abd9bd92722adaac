// MQTT's primitive encodings: big-endian integers, variable-length integers and counted strings.
#pragma once

#include <cstdint>
#include <string>

#include "dataplane/base/bytes.h"

namespace switchyard::mqtt {

inline std::uint16_t load_u16(const char* from) {
  return static_cast<std::uint16_t>(static_cast<std::uint8_t>(from[0]) << 8 |
                                    static_cast<std::uint8_t>(from[1]));
}

inline std::uint32_t load_u32(const char* from) {
  return std::uint32_t{load_u16(from)} << 16 | load_u16(from + 2);
}

inline char* put_u16(char* to, std::size_t value) {
  to[0] = static_cast<char>(value >> 8);
  to[1] = static_cast<char>(value);
  return to + 2;
}

inline char* put_u32(char* to, std::uint32_t value) {
  return put_u16(put_u16(to, value >> 16), value);
}

constexpr std::size_t varint_size(std::size_t value) {
  return value < 1U << 7 ? 1 : value < 1U << 14 ? 2 : value < 1U << 21 ? 3 : 4;
}

inline char* put_varint(char* to, std::size_t value) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

// Reads fields in turn. A read past the end gives zero or nothing and makes `ok()` false for good,
// so a decoder checks once, after a group of fields.
class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool empty() const { return rest_.empty(); }
  Bytes rest() const { return rest_; }

  Bytes take(std::size_t size) {
    if (size > rest_.size()) [[unlikely]]
      return fail();
    const Bytes taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::uint8_t u8() {
    const Bytes field = take(1);
    return field.empty() ? 0 : static_cast<std::uint8_t>(field[0]);
  }
  std::uint16_t u16() {
    const Bytes field = take(2);
    return field.empty() ? 0 : load_u16(field.data());
  }
  std::uint32_t u32() {
    const Bytes field = take(4);
    return field.empty() ? 0 : load_u32(field.data());
  }
  // MQTT-1.5.5-1: in its shortest form.
  std::uint32_t varint() {
    std::uint32_t value = 0;
    for (unsigned shift = 0; shift < 28; shift += 7) {
      const std::uint8_t byte = u8();
      if (byte == 0 && shift != 0) break;
      value |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return value;
    }
    fail();
    return 0;
  }
  Bytes counted() { return take(u16()); }
  Bytes properties() { return take(varint()); }

 private:
  Bytes fail() {
    ok_ = false;
    rest_.remove_prefix(rest_.size());
    return rest_;
  }

  Bytes rest_;
  bool ok_ = true;
};

// Builds the packets that are too rare to need encoding in place.
class Writer {
 public:
  Writer& raw(Bytes bytes) {
    bytes_.append(bytes);
    return *this;
  }
  template <typename Byte>
  Writer& u8(Byte value) {
    bytes_.push_back(static_cast<char>(value));
    return *this;
  }
  Writer& u16(std::size_t value) { return u8(value >> 8).u8(value); }
  Writer& u32(std::uint32_t value) { return u16(value >> 16).u16(value); }
  Writer& varint(std::size_t value) {
    char field[4];
    return raw({field, static_cast<std::size_t>(put_varint(field, value) - field)});
  }
  Writer& counted(Bytes bytes) { return u16(bytes.size()).raw(bytes); }
  Writer& properties(Bytes bytes) { return varint(bytes.size()).raw(bytes); }

  const std::string& bytes() const { return bytes_; }
  // What has been written, behind a fixed header.
  std::string packet(std::uint8_t first_byte) const {
    return std::move(Writer().u8(first_byte).varint(bytes_.size()).raw(bytes_).bytes_);
  }

 private:
  std::string bytes_;
};

}  // namespace switchyard::mqtt
