#include "dataplane/framing/session_tickets.h"

#include <openssl/core_names.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "dataplane/base/bytes.h"

namespace switchyard::framing {
namespace {

// A ticket has 16 bits for its length. A client with a longer chain is not resumed.
constexpr std::size_t kLargestTicketChain = 16 * kKiB;
constexpr Bytes kSessionContext = "switchyard";

struct TicketKey {
  ~TicketKey() { OPENSSL_cleanse(&random, sizeof random); }

  struct {
    std::array<unsigned char, 16> name;
    std::array<unsigned char, 32> cipher;
    std::array<unsigned char, 32> mac;
  } random{};
  WallTime made;
};

WallTime wall_time_of(const ASN1_TIME* time) {
  std::tm parts{};
  if (time == nullptr || ASN1_TIME_to_tm(time, &parts) != 1) return WallTime::max();
  return WallTime(std::chrono::seconds(timegm(&parts)));
}

// A ticket's own data is its deadline, and then its client's intermediate certificates in DER.
Bytes data_of(SSL_SESSION* session) {
  void* data = nullptr;
  std::size_t size = 0;
  SSL_SESSION_get0_ticket_appdata(session, &data, &size);
  return {static_cast<const char*>(data), size};
}

class Tickets {
 public:
  Tickets(SSL_CTX* context, const Clock& clock) : clock_(clock) {
    const auto* const objects = X509_STORE_get0_objects(SSL_CTX_get_cert_store(context));
    for (int index = 0; index < sk_X509_OBJECT_num(objects); ++index) {
      if (const X509_CRL* const list =
              X509_OBJECT_get0_X509_CRL(sk_X509_OBJECT_value(objects, index)))
        lists_expire_ = std::min(lists_expire_, wall_time_of(X509_CRL_get0_nextUpdate(list)));
    }
  }

  // A context may outlive its `TlsContext`, so OpenSSL owns this.
  static int slot() {
    static const int index = SSL_CTX_get_ex_new_index(
        0, nullptr, nullptr, nullptr, [](void*, void* tickets, CRYPTO_EX_DATA*, int, long, void*) {
          delete static_cast<Tickets*>(tickets);
        });
    return index;
  }
  static Tickets& of(const SSL* connection) {
    return *static_cast<Tickets*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(connection), slot()));
  }

  // As SSL_CTX_set_tlsext_ticket_key_evp_cb wants it: 0 for no key, and -1 for a failure.
  int set_up(unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac,
             bool seals) {
    std::optional<TicketKey> key = key_named(seals ? nullptr : name);
    if (!key) return 0;
    if (seals) std::ranges::copy(key->random.name, name);
    char digest[] = OSSL_DIGEST_NAME_SHA2_256;
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, key->random.mac.data(),
                                          key->random.mac.size()),
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
        OSSL_PARAM_construct_end()};
    return cipher_ && (!seals || RAND_bytes(iv, EVP_CIPHER_get_iv_length(cipher_.get())) == 1) &&
                   EVP_CipherInit_ex2(cipher, cipher_.get(), key->random.cipher.data(), iv,
                                      seals ? 1 : 0, nullptr) == 1 &&
                   EVP_MAC_CTX_set_params(mac, parameters) == 1
               ? 1
               : -1;
  }

  // A renewed ticket keeps the data of the one before it.
  int describe(SSL* connection) const {
    if (SSL_session_reused(connection) == 1) return 1;
    WallTime deadline = clock_.wall() + kTicketLifetime;
    const STACK_OF(X509)* const verified = SSL_get0_verified_chain(connection);
    for (int index = 0; index < sk_X509_num(verified); ++index) {
      deadline = std::min({deadline, lists_expire_,
                           wall_time_of(X509_get0_notAfter(sk_X509_value(verified, index)))});
    }
    std::string chain;
    const STACK_OF(X509)* const sent = SSL_get_peer_cert_chain(connection);
    for (int index = 0; index < sk_X509_num(sent); ++index) {
      unsigned char* der = nullptr;
      const int size = i2d_X509(sk_X509_value(sent, index), &der);
      if (size < 0) return 0;
      chain.append(der, der + size);
      OPENSSL_free(der);
    }
    if (chain.size() > kLargestTicketChain) {
      chain.clear();
      deadline = {};
    }
    chain.insert(0, bytes_of(deadline));
    return SSL_SESSION_set1_ticket_appdata(SSL_get_session(connection), chain.data(), chain.size());
  }

  SSL_TICKET_RETURN judge(SSL_SESSION* session, SSL_TICKET_STATUS status) const {
    if (status != SSL_TICKET_SUCCESS && status != SSL_TICKET_SUCCESS_RENEW)
      return SSL_TICKET_RETURN_IGNORE_RENEW;
    const Bytes data = data_of(session);
    if (data.size() < sizeof(WallTime) || load<WallTime>(data.data()) <= clock_.wall())
      return SSL_TICKET_RETURN_IGNORE_RENEW;
    return status == SSL_TICKET_SUCCESS ? SSL_TICKET_RETURN_USE : SSL_TICKET_RETURN_USE_RENEW;
  }

 private:
  // The newest, for a null name. A key is wiped once its last ticket has ended.
  std::optional<TicketKey> key_named(const unsigned char* name) {
    const WallTime now = clock_.wall();
    const std::scoped_lock lock(mutex_);
    while (!keys_.empty() && now >= keys_.front().made + kTicketKeyPeriod + kTicketLifetime)
      keys_.pop_front();
    if (name != nullptr) {
      for (const TicketKey& key : keys_) {
        if (std::equal(key.random.name.begin(), key.random.name.end(), name)) return key;
      }
      return {};
    }
    if (keys_.empty() || now >= keys_.back().made + kTicketKeyPeriod) {
      TicketKey fresh{.made = now};
      if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(&fresh.random), sizeof fresh.random) !=
          1)
        return {};
      keys_.push_back(fresh);
    }
    return keys_.back();
  }

  const Clock& clock_;
  WallTime lists_expire_ = WallTime::max();
  const std::unique_ptr<EVP_CIPHER, decltype(&EVP_CIPHER_free)> cipher_{
      EVP_CIPHER_fetch(nullptr, "AES-256-CBC", nullptr), EVP_CIPHER_free};
  std::mutex mutex_;  // Only handshakes take it, among the many locks of OpenSSL's own.
  std::deque<TicketKey> keys_;
};

}  // namespace

bool issue_tickets(SSL_CTX* context, const Clock& clock) {
  auto* const tickets = new Tickets(context, clock);
  if (SSL_CTX_set_ex_data(context, Tickets::slot(), tickets) != 1) {
    delete tickets;
    return false;
  }
  SSL_CTX_clear_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 1);
  SSL_CTX_set_timeout(context, std::chrono::seconds(kTicketLifetime).count());
  // Without one, OpenSSL refuses to resume where it asks for certificates.
  SSL_CTX_set_session_id_context(context,
                                 reinterpret_cast<const unsigned char*>(kSessionContext.data()),
                                 kSessionContext.size());
  SSL_CTX_set_tlsext_ticket_key_evp_cb(context, [](SSL* connection, unsigned char* name,
                                                   unsigned char* iv, EVP_CIPHER_CTX* cipher,
                                                   EVP_MAC_CTX* mac, int seals) {
    const int outcome = Tickets::of(connection).set_up(name, iv, cipher, mac, seals != 0);
    // RFC 8446 C.4: a client uses a ticket once, so it needs the next. That is what 2 asks for.
    return outcome == 1 && seals == 0 && SSL_version(connection) == TLS1_3_VERSION ? 2 : outcome;
  });
  return SSL_CTX_set_session_ticket_cb(
             context,
             [](SSL* connection, void*) { return Tickets::of(connection).describe(connection); },
             [](SSL* connection, SSL_SESSION* session, const unsigned char*, std::size_t,
                SSL_TICKET_STATUS status,
                void*) { return Tickets::of(connection).judge(session, status); },
             nullptr) == 1;
}

void FreeChain::operator()(STACK_OF(X509) * chain) const { sk_X509_pop_free(chain, X509_free); }

std::unique_ptr<STACK_OF(X509), FreeChain> intermediates_of(SSL* connection) {
  using Chain = std::unique_ptr<STACK_OF(X509), FreeChain>;
  if (STACK_OF(X509)* const sent = SSL_get_peer_cert_chain(connection))
    return Chain(X509_chain_up_ref(sent));
  Chain chain(sk_X509_new_null());
  Bytes data = data_of(SSL_get_session(connection));
  data.remove_prefix(std::min(data.size(), sizeof(WallTime)));
  const auto* at = reinterpret_cast<const unsigned char*>(data.data());
  const unsigned char* const end = at + data.size();
  while (at != end) {
    X509* const certificate = d2i_X509(nullptr, &at, end - at);
    if (certificate == nullptr) break;
    if (sk_X509_push(chain.get(), certificate) <= 0) X509_free(certificate);
  }
  return chain;
}

}  // namespace switchyard::framing
