#include "dataplane/framing/tls_context.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cstring>

#include "dataplane/base/bytes.h"
#include "dataplane/framing/session_tickets.h"
#include "dataplane/framing/tls_algorithms.h"

namespace switchyard::framing {
namespace {

constexpr int kLongestName = 256;
constexpr long kLargestClientChain = 64L * 1024;

// The first error in OpenSSL's queue is the cause, and the rest are its callers'.
Error cannot_load(const char* what, const std::string& path) {
  const unsigned long code = ERR_peek_error();
  ERR_clear_error();
  const std::string action = fmt::format("cannot load the {} \"{}\"", what, path);
  if (ERR_SYSTEM_ERROR(code)) return system_error(action, ERR_GET_REASON(code));
  const int library = ERR_GET_LIB(code);
  const char* const reason = ERR_reason_error_string(code);
  if (reason != nullptr && (library == ERR_LIB_SSL || library == ERR_LIB_ASN1))
    return {fmt::format("{}: {}", action, reason)};
  return {fmt::format("{}: the file holds no unencrypted {} in PEM form", action, what)};
}

Result<> load_identity(SSL_CTX* context, const TlsSettings& settings) {
  // By default OpenSSL would ask for a password on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  // The key goes first, so that one of another certificate shows only in the last check.
  if (SSL_CTX_use_PrivateKey_file(context, settings.key.c_str(), SSL_FILETYPE_PEM) != 1)
    return cannot_load("key", settings.key);
  if (SSL_CTX_use_certificate_chain_file(context, settings.certificate.c_str()) != 1)
    return cannot_load("certificate", settings.certificate);
  if (SSL_CTX_check_private_key(context) == 1) return {};
  ERR_clear_error();
  return Error{fmt::format("the key \"{}\" is not that of the certificate \"{}\"", settings.key,
                           settings.certificate)};
}

// A client's own issuer must have a revocation list. Those above it are checked if they have one.
int verify_chain(int is_verified, X509_STORE_CTX* chain) {
  if (is_verified != 0) return 1;
  if (X509_STORE_CTX_get_error(chain) != X509_V_ERR_UNABLE_TO_GET_CRL ||
      X509_STORE_CTX_get_error_depth(chain) == 0)
    return 0;
  X509_STORE_CTX_set_error(chain, X509_V_OK);
  return 1;
}

int verify_chain_and_name(int is_verified, X509_STORE_CTX* chain) {
  if (verify_chain(is_verified, chain) == 0) return 0;
  if (X509_STORE_CTX_get_error_depth(chain) != 0 ||
      !usable_name_of(X509_STORE_CTX_get0_cert(chain)).empty())
    return 1;
  X509_STORE_CTX_set_error(chain, X509_V_ERR_APPLICATION_VERIFICATION);
  return 0;
}

Result<> load_trust(SSL_CTX* context, const TlsSettings& settings) {
  X509_STORE* const store = SSL_CTX_get_cert_store(context);
  X509_LOOKUP* const files = X509_STORE_add_lookup(store, X509_LOOKUP_file());
  if (X509_load_cert_file(files, settings.client_ca.c_str(), X509_FILETYPE_PEM) <= 0)
    return cannot_load("CA certificate", settings.client_ca);
  // Some clients offer a certificate only when the server names its issuer.
  SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(settings.client_ca.c_str()));
  if (!settings.revocation_list.empty()) {
    if (X509_load_crl_file(files, settings.revocation_list.c_str(), X509_FILETYPE_PEM) <= 0)
      return cannot_load("revocation list", settings.revocation_list);
    X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL);
  }
  SSL_CTX_set_max_cert_list(context, kLargestClientChain);
  SSL_CTX_set_verify(
      context,
      SSL_VERIFY_PEER | (settings.require_certificate ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
      settings.username_from_certificate ? verify_chain_and_name : verify_chain);
  return {};
}

// Decodes and sorts the trusted certificates and lists, which OpenSSL would otherwise do at their
// first use, on several shards at once. Returns a digest of what was loaded, since the files may
// have changed again.
std::uint64_t prepare_trust(SSL_CTX* context, const TlsSettings& settings) {
  std::uint64_t sum =
      (settings.require_certificate ? 1U : 0U) + (settings.username_from_certificate ? 2U : 0U);
  const auto* const objects = X509_STORE_get0_objects(SSL_CTX_get_cert_store(context));
  for (int index = 0; index < sk_X509_OBJECT_num(objects); ++index) {
    const X509_OBJECT* const object = sk_X509_OBJECT_value(objects, index);
    unsigned char digest[EVP_MAX_MD_SIZE] = {};
    if (X509* const authority = X509_OBJECT_get0_X509(object)) {
      X509_check_purpose(authority, -1, 0);
      X509_digest(authority, EVP_sha256(), digest, nullptr);
    } else if (X509_CRL* const list = X509_OBJECT_get0_X509_CRL(object)) {
      sk_X509_REVOKED_sort(X509_CRL_get_REVOKED(list));
      X509_CRL_digest(list, EVP_sha256(), digest, nullptr);
    }
    sum += load<std::uint64_t>(reinterpret_cast<const char*>(digest));
  }
  return sum;
}

constexpr const char* kKeyName = "switchyard-node";

unsigned copy_shared_key(SSL* connection, unsigned char* to, unsigned room) {
  if (room < SHA256_DIGEST_LENGTH) return 0;
  std::memcpy(to, SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection)), SHA256_DIGEST_LENGTH);
  return SHA256_DIGEST_LENGTH;
}

}  // namespace

Result<TlsContext::Shared> TlsContext::make(const TlsSettings& settings, bool is_server,
                                            bool has_identity,
                                            std::optional<std::string_view> secret) {
  ERR_clear_error();
  auto made = std::make_shared<TlsContext>(is_server, settings.username_from_certificate);
  SSL_CTX* const context = made->native();
  if (context == nullptr) return Error{"cannot set up OpenSSL"};
  SSL_CTX_set_min_proto_version(
      context, settings.min_version == TlsVersion::v1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  // A renegotiation would skip the pacing of handshakes. Nodes never resume a session.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
                                   SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);

  Result<> loaded = choose_algorithms(context, settings);
  if (loaded && has_identity) loaded = load_identity(context, settings);
  if (loaded && !settings.client_ca.empty()) loaded = load_trust(context, settings);
  if (!loaded) return loaded.error();
  made->trust_digest_ = prepare_trust(context, settings);
  if (secret) made->use_shared_key(*secret);
  ERR_clear_error();
  return Shared(made);
}

Result<TlsContext::Shared> TlsContext::for_server(const TlsSettings& settings, const Clock* clock) {
  static const SteadyClock machine;
  Result<Shared> made = make(settings, true, true);
  if (made && !issue_tickets((*made)->native(), clock != nullptr ? *clock : machine))
    return Error{"cannot set up OpenSSL's tickets"};
  return made;
}

Result<TlsContext::Shared> TlsContext::for_load(const TlsSettings& settings) {
  Result<Shared> made = make(settings, false, !settings.certificate.empty());
  if (made) SSL_CTX_clear_options((*made)->native(), SSL_OP_NO_TICKET);
  return made;
}

Result<TlsContext::Shared> TlsContext::for_node(TlsSettings settings, bool is_server) {
  settings.require_certificate = true;
  settings.min_version = TlsVersion::v1_3;
  return make(settings, is_server, true);
}

Result<TlsContext::Shared> TlsContext::for_node(std::string_view secret, bool is_server) {
  return make({.min_version = TlsVersion::v1_3}, is_server, false, secret);
}

// The side that dials trusts no issuer, so a server cannot get past it with a certificate instead.
void TlsContext::use_shared_key(std::string_view secret) {
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), shared_key_.data());
  SSL_CTX_set_app_data(native_, shared_key_.data());
  SSL_CTX_set_ciphersuites(native_, "TLS_AES_128_GCM_SHA256");
  if (is_server_) {
    SSL_CTX_set_psk_server_callback(
        native_, [](SSL* connection, const char*, unsigned char* to, unsigned room) {
          return copy_shared_key(connection, to, room);
        });
  } else {
    SSL_CTX_set_verify(native_, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_psk_client_callback(
        native_, [](SSL* connection, const char*, char* name, unsigned name_room, unsigned char* to,
                    unsigned room) {
          OPENSSL_strlcpy(name, kKeyName, name_room);
          return copy_shared_key(connection, to, room);
        });
  }
}

TlsContext::TlsContext(bool is_server, bool names_users)
    : native_(SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method())),
      is_server_(is_server), names_users_(names_users) {}

TlsContext::~TlsContext() { SSL_CTX_free(native_); }

bool TlsContext::is_of_node(std::string_view name) const {
  return names_node(SSL_CTX_get0_certificate(native_), name);
}

bool names_node(const X509* certificate, std::string_view name) {
  // OpenSSL takes a name that starts with a dot for all names below it.
  if (certificate == nullptr || name.empty() || name[0] == '.') return false;
  return X509_check_host(const_cast<X509*>(certificate), name.data(), name.size(),
                         X509_CHECK_FLAG_NO_WILDCARDS | X509_CHECK_FLAG_ALWAYS_CHECK_SUBJECT,
                         nullptr) == 1;
}

std::string usable_name_of(const X509* certificate) {
  const X509_NAME* const subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, index) >= 0) return {};
  unsigned char* text = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  std::string name;
  if (size > 0 && size <= kLongestName && std::none_of(text, text + size, [](unsigned char byte) {
        return byte < ' ' || byte == 0x7F;
      }))
    name.assign(text, text + size);
  OPENSSL_free(text);
  return name;
}

}  // namespace switchyard::framing
