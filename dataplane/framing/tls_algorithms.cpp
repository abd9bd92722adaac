#include "dataplane/framing/tls_algorithms.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <boost/tokenizer.hpp>

namespace switchyard::framing {
namespace {

// AES-128 first, as the cheapest. CBC stays for small devices that have nothing else.
constexpr const char* kCiphers12 = "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES";
constexpr const char* kCiphers13 =
    "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
constexpr const char* kGroups = "X25519:P-256:P-384:X448:P-521";

using Setter = bool (*)(SSL_CTX* context, const std::string& list);

// Whatever the list says, there is always encryption and a server's certificate.
bool set_ciphers12(SSL_CTX* context, const std::string& list) {
  return SSL_CTX_set_cipher_list(context, (list + ":!aNULL:!eNULL").c_str()) == 1;
}

bool set_ciphers13(SSL_CTX* context, const std::string& list) {
  return !list.empty() && SSL_CTX_set_ciphersuites(context, list.c_str()) == 1;
}

bool set_groups(SSL_CTX* context, const std::string& list) {
  return SSL_CTX_set1_groups_list(context, list.c_str()) == 1;
}

// OpenSSL passes over a name that it does not know, so each is tried alone. A word that removes,
// moves or sorts ciphers selects none.
Result<> choose(SSL_CTX* context, Setter set, std::string_view key, const std::string& list) {
  std::string joined;
  for (const std::string& word : boost::tokenizer(list, boost::char_separator<char>(":, "))) {
    const bool selects = set != set_ciphers12 || word.find_first_of("!-+@") != 0;
    if (selects && !set(context, word))
      return Error{fmt::format("\"{}\" has {:?}, which names nothing that can be used", key, word)};
    joined += (joined.empty() ? "" : ":") + word;
  }
  if (set(context, joined)) return {};
  return Error{fmt::format("\"{}\" leaves nothing to use, or names something twice", key)};
}

}  // namespace

Result<> choose_algorithms(SSL_CTX* context, const TlsSettings& settings) {
  // For a list with DHE, which is all that some old devices have.
  SSL_CTX_set_dh_auto(context, 1);
  Result<> chosen =
      choose(context, set_ciphers12, "ciphers", settings.ciphers.value_or(kCiphers12));
  if (chosen)
    chosen = choose(context, set_ciphers13, "ciphers_tls13",
                    settings.ciphers_tls13.value_or(kCiphers13));
  if (chosen) chosen = choose(context, set_groups, "groups", settings.groups.value_or(kGroups));
  ERR_clear_error();
  return chosen;
}

}  // namespace switchyard::framing
