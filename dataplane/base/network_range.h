// A range of IPv4 or IPv6 addresses. Any thread.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "dataplane/base/result.h"

namespace switchyard {

class NetworkRange {
 public:
  // 192.0.2.0/24 or 2001:db8::/32, or one address.
  static Result<NetworkRange> parse(std::string_view text);

  // `peer` is an address, with or without its port: 192.0.2.1:1883, [2001:db8::1]:1883. False for
  // anything else.
  bool contains(std::string_view peer) const { return any_contains({this, 1}, peer); }
  static bool any_contains(std::span<const NetworkRange> ranges, std::string_view peer);

 private:
  std::array<std::uint8_t, 16> octets_{};  // IPv4 as IPv6 maps it.
  unsigned bits_ = 0;
};

}  // namespace switchyard
