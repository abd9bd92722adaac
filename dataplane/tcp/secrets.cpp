#include "dataplane/tcp/secrets.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "dataplane/tcp/negotiated_options.h"

namespace switchyard::tcp {
namespace {

constexpr Duration kSequenceTick = std::chrono::microseconds(4);

// A cookie has 24 bits of digest, then the offer: three bits that choose from these, one for SACK,
// and four for the window's shift.
constexpr std::array<std::uint16_t, 8> kCookieSizes{kSmallestMss, kDefaultMss, 1200, 1300,
                                                    1360,         1400,        1440, 1460};

EVP_MAC_CTX* new_siphash() {
  EVP_MAC* const algorithm = EVP_MAC_fetch(nullptr, "SIPHASH", nullptr);
  EVP_MAC_CTX* const context = algorithm != nullptr ? EVP_MAC_CTX_new(algorithm) : nullptr;
  EVP_MAC_free(algorithm);
  return context;
}

}  // namespace

Result<> draw_secrets(Settings& settings) {
  EVP_MAC_CTX* const trial = new_siphash();
  if (trial == nullptr) return Error{"TCP needs SipHash: enable OpenSSL's default provider"};
  EVP_MAC_CTX_free(trial);
  auto* const seed = reinterpret_cast<unsigned char*>(&settings.hash_seed);
  if (RAND_bytes(settings.key.data(), sizeof settings.key) != 1 ||
      RAND_bytes(seed, sizeof settings.hash_seed) != 1) {
    return Error{"OpenSSL cannot give random bytes for TCP's sequence numbers"};
  }
  return {};
}

Secrets::Secrets(const SecretKey& key) : key_(key), mac_(new_siphash(), EVP_MAC_CTX_free) {
  SWITCHYARD_ASSERT(mac_ != nullptr);
}

std::uint32_t Secrets::digest(Purpose purpose, Flow flow, std::uint64_t more, std::uint8_t offer) {
  const std::array<std::uint64_t, 3> input{flow.packed(), more,
                                           static_cast<std::uint64_t>(purpose) << 8 | offer};
  std::array<unsigned char, 16> output{};
  std::size_t size = 0;
  SWITCHYARD_ASSERT(EVP_MAC_init(mac_.get(), key_.data(), key_.size(), nullptr) == 1);
  SWITCHYARD_ASSERT(EVP_MAC_update(mac_.get(), reinterpret_cast<const unsigned char*>(&input),
                                   sizeof input) == 1);
  SWITCHYARD_ASSERT(EVP_MAC_final(mac_.get(), output.data(), &size, output.size()) == 1);
  return load<std::uint32_t>(bytes_of(output).data());
}

Sequence Secrets::initial_sequence(Flow flow, Instant now) {
  return {digest(Purpose::sequence, flow) +
          static_cast<std::uint32_t>(now.time_since_epoch() / kSequenceTick)};
}

std::uint32_t Secrets::timestamp_offset(Flow flow) { return digest(Purpose::timestamp, flow); }

Sequence Secrets::cookie_for(Flow flow, Sequence peers_initial, std::uint8_t offer, Instant now) {
  const auto period = static_cast<std::uint64_t>(now.time_since_epoch() / kCookiePeriod);
  return {digest(Purpose::cookie, flow, period << 32 | peers_initial.value, offer) << 8 | offer};
}

Sequence Secrets::make_cookie(Flow flow, Sequence peers_initial, SynOptions offer, Instant now) {
  std::size_t size = kCookieSizes.size() - 1;
  while (kCookieSizes[size] > mss_of(offer)) --size;
  const auto packed =
      static_cast<std::uint8_t>(size << 5 | (offer.sack ? 16 : 0) | offer.window_shift);
  return cookie_for(flow, peers_initial, packed, now);
}

std::optional<SynOptions> Secrets::check_cookie(Flow flow, Sequence peers_initial, Sequence cookie,
                                                Instant now) {
  const auto packed = static_cast<std::uint8_t>(cookie.value);
  if (cookie != cookie_for(flow, peers_initial, packed, now) &&
      cookie != cookie_for(flow, peers_initial, packed, now - kCookiePeriod)) {
    return {};
  }
  return SynOptions{kCookieSizes[packed >> 5], static_cast<std::uint8_t>(packed & 15),
                    (packed & 16) != 0};
}

}  // namespace switchyard::tcp
