// What the two SYNs of a connection agree on. Any thread.
#pragma once

#include <algorithm>

#include "dataplane/tcp/ip/device.h"
#include "dataplane/tcp/ip/layout.h"
#include "dataplane/tcp/ip/packet.h"

namespace switchyard::tcp {

inline constexpr std::uint16_t kHeadersBytes = ipv4::kHeaderBytes + header::kBytes;
inline constexpr std::uint16_t kOwnMss = Device::kMtu - kHeadersBytes;
// RFC 9293 3.7.1
inline constexpr std::uint16_t kDefaultMss = 536;
// It leaves room for data beside a full set of options.
inline constexpr std::uint16_t kSmallestMss = 88;
// Enough for a window of 1 MiB.
inline constexpr std::uint8_t kOwnShift = 5;

inline std::uint16_t mss_of(SynOptions offer) {
  return offer.mss == 0 ? kDefaultMss : std::clamp(offer.mss, kSmallestMss, kOwnMss);
}

// Before the peer's SYN has come, these are what we ask for.
struct NegotiatedOptions {
  static NegotiatedOptions agreed_with(SynOptions offer, bool has_timestamps) {
    const bool scales = offer.window_shift != SynOptions::kUnscaled;
    return {mss_of(offer), scales ? offer.window_shift : std::uint8_t{0}, scales, offer.sack,
            has_timestamps};
  }

  SynOptions own_offer() const {
    return {kOwnMss, scaling ? kOwnShift : SynOptions::kUnscaled, sack};
  }
  std::uint8_t own_shift() const { return scaling ? kOwnShift : 0; }
  // RFC 6691: the options come out of the MSS.
  std::uint16_t payload_within(std::size_t path_mss) const {
    return static_cast<std::uint16_t>(std::min<std::size_t>(mss, path_mss) -
                                      (timestamps ? option::kTimestampsBytes : 0));
  }

  std::uint16_t mss = kOwnMss;
  std::uint8_t peer_shift = 0;
  bool scaling = true;
  bool sack = true;
  bool timestamps = true;
};

}  // namespace switchyard::tcp
