// Hardware and IPv4 addresses, a host's place on its network, and the name of a TCP flow. Any
// thread.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dataplane/base/result.h"

namespace switchyard::tcp {

struct Mac {
  std::array<std::uint8_t, 6> octets{};

  static constexpr Mac broadcast() { return {{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}}; }
  bool is_group() const { return (octets[0] & 1) != 0; }
  bool operator==(const Mac&) const = default;
};

struct Address {
  std::uint32_t bits = 0;  // In the machine's byte order.

  // RFC 1122 3.2.1.3: not "this network", loopback, a group or reserved.
  bool could_be_a_host() const { return bits >> 24 != 0 && bits >> 24 != 127 && bits >> 24 < 224; }
  std::string text() const;
  bool operator==(const Address&) const = default;
};

// A host's address, and how much of it names the network.
struct Subnet {
  Address address;
  std::uint8_t prefix_bits = 32;

  std::uint32_t host_mask() const {
    return static_cast<std::uint32_t>(0xFFFF'FFFFULL >> prefix_bits);
  }
  bool contains(Address other) const { return (address.bits ^ other.bits) <= host_mask(); }
  // Whether it names the whole of this network. RFC 3021: a /31 has no such address.
  bool is_broadcast(Address other) const {
    const std::uint32_t host = other.bits & host_mask();
    return prefix_bits < 31 && contains(other) && (host == 0 || host == host_mask());
  }
};

// These take only what a host could have: 10.0.0.1, and 10.0.0.1/24.
Result<Address> parse_address(std::string_view text);
Result<Subnet> parse_subnet(std::string_view text);

// The host's place on its network.
struct Attachment {
  Subnet subnet;
  std::optional<Address> gateway;
  std::uint16_t vlan = 0;  // 0: untagged.
};

Result<> check(const Attachment& attachment);

// A connection, as seen by a host with one address.
struct Flow {
  Address peer;
  std::uint16_t peer_port = 0;
  std::uint16_t own_port = 0;

  // At least 2^32 for any peer that could be a host.
  std::uint64_t packed() const {
    return std::uint64_t{peer.bits} << 32 | std::uint32_t{peer_port} << 16 | own_port;
  }
  static Flow unpack(std::uint64_t word) {
    return {{static_cast<std::uint32_t>(word >> 32)},
            static_cast<std::uint16_t>(word >> 16),
            static_cast<std::uint16_t>(word)};
  }
  // With a secret seed, a peer cannot choose flows that collide.
  std::uint32_t hash(std::uint64_t seed) const {
    const auto fold = [](std::uint64_t one, std::uint64_t other) {
      const __uint128_t product = static_cast<__uint128_t>(one) * other;
      return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
    };
    return static_cast<std::uint32_t>(
        fold(fold(packed() ^ seed, 0x9E37'79B9'7F4A'7C15), ~seed ^ 0xBF58'476D'1CE4'E5B9));
  }
  bool operator==(const Flow&) const = default;
};

}  // namespace switchyard::tcp
