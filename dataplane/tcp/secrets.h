// The numbers that a peer must not be able to guess, from OpenSSL's SipHash. One shard's thread.
#pragma once

#include <memory>
#include <optional>

#include "dataplane/base/time.h"
#include "dataplane/tcp/ip/packet.h"
#include "dataplane/tcp/settings.h"

struct evp_mac_ctx_st;

namespace switchyard::tcp {

// Fills in the key and the hash seed from the system's randomness.
Result<> draw_secrets(Settings& settings);

class Secrets {
 public:
  // A cookie is good for at least one of these periods, and less than two.
  static constexpr Duration kCookiePeriod = std::chrono::seconds(64);

  explicit Secrets(const SecretKey& key);

  // RFC 6528
  Sequence initial_sequence(Flow flow, Instant now);
  // RFC 7323 7.1: keeps the host's clock out of its timestamps.
  std::uint32_t timestamp_offset(Flow flow);

  // RFC 4987 3.6: an initial sequence number that holds the offer, with its MSS rounded down.
  Sequence make_cookie(Flow flow, Sequence peers_initial, SynOptions offer, Instant now);
  std::optional<SynOptions> check_cookie(Flow flow, Sequence peers_initial, Sequence cookie,
                                         Instant now);

 private:
  enum class Purpose : std::uint8_t { sequence, timestamp, cookie };

  std::uint32_t digest(Purpose purpose, Flow flow, std::uint64_t more = 0, std::uint8_t offer = 0);
  Sequence cookie_for(Flow flow, Sequence peers_initial, std::uint8_t offer, Instant now);

  const SecretKey key_;
  std::unique_ptr<evp_mac_ctx_st, void (*)(evp_mac_ctx_st*)> mac_;
};

}  // namespace switchyard::tcp
