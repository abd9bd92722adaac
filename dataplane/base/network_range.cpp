#include "dataplane/base/network_range.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <string>

#include "dataplane/base/taking.h"

namespace switchyard {
namespace {

using Octets = std::array<std::uint8_t, 16>;

// Returns how many bits the address has, or 0.
unsigned parse_octets(std::string_view text, Octets& octets) {
  if (text.find('\0') != std::string_view::npos) return 0;
  const std::string host(text);
  if (inet_pton(AF_INET6, host.c_str(), octets.data()) == 1) return 128;
  octets = {};
  octets[10] = octets[11] = 0xFF;
  return inet_pton(AF_INET, host.c_str(), &octets[12]) == 1 ? 32 : 0;
}

}  // namespace

Result<NetworkRange> NetworkRange::parse(std::string_view text) {
  NetworkRange range;
  const std::size_t slash = text.find('/');
  const unsigned width = parse_octets(text.substr(0, slash), range.octets_);
  const std::optional<unsigned> prefix =
      slash == Bytes::npos ? width : parse_number<unsigned>(text.substr(slash + 1));
  if (width == 0 || !prefix || *prefix > width)
    return Error{fmt::format("\"{}\" is not an address or a range, such as 192.0.2.0/24", text)};
  range.bits_ = 128 - width + *prefix;
  return range;
}

bool NetworkRange::any_contains(std::span<const NetworkRange> ranges, std::string_view peer) {
  if (peer.starts_with('[')) {
    peer = peer.substr(1, peer.find_first_of("%]") - 1);
  } else if (std::count(peer.begin(), peer.end(), ':') == 1) {
    peer = peer.substr(0, peer.find(':'));
  }
  Octets octets;
  if (parse_octets(peer, octets) == 0) return false;
  return std::ranges::any_of(ranges, [&](const NetworkRange& range) {
    const auto [own, other] = std::ranges::mismatch(range.octets_, octets);
    if (own == range.octets_.end()) return true;
    const auto differing = static_cast<std::uint8_t>(*own ^ *other);
    return 8 * (own - range.octets_.begin()) + std::countl_zero(differing) >= range.bits_;
  });
}

}  // namespace switchyard
