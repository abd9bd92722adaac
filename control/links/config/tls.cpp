#include "control/links/config/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

namespace switchyard::links {
namespace {

using PemSource = std::unique_ptr<BIO, decltype(&BIO_free)>;
using OwnedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;

PemSource source_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), &BIO_free};
}

// By default OpenSSL would ask for a password on the terminal.
int give_no_password(char* /*to*/, int /*size*/, int /*is_writing*/, void* /*context*/) {
  return -1;
}

[[noreturn]] void refuse_pem(const Field& body, const char* field, const char* message) {
  ERR_clear_error();
  throw Refusal(Status::invalid, message, body.path_to(field));
}

std::vector<OwnedCertificate> read_certificates(const Field& body, const char* field,
                                                const std::string& text) {
  std::vector<OwnedCertificate> found;
  const PemSource source = source_of(text);
  while (X509* const next = PEM_read_bio_X509(source.get(), nullptr, give_no_password, nullptr))
    found.emplace_back(next, &X509_free);
  if (found.empty()) refuse_pem(body, field, "it must hold a certificate as PEM text");
  // This field is shown to every token.
  if (text.find("PRIVATE KEY") != std::string::npos)
    refuse_pem(body, field, "it holds a private key, which belongs in key alone");
  return found;
}

// Revocation lists may stand among the authorities. With one, the far end's issuer must have one.
void add_revocation_lists(X509_STORE* store, const std::string& text) {
  const PemSource source = source_of(text);
  while (X509_CRL* const list =
             PEM_read_bio_X509_CRL(source.get(), nullptr, give_no_password, nullptr)) {
    X509_STORE_add_crl(store, list);
    X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK);
    X509_CRL_free(list);
  }
}

void set_identity(SSL_CTX* context, const Field& body, const std::string& certificate,
                  const std::string& key) {
  const std::vector<OwnedCertificate> chain = read_certificates(body, "certificate", certificate);
  bool is_usable = SSL_CTX_use_certificate(context, chain[0].get()) == 1;
  for (std::size_t index = 1; index < chain.size(); ++index)
    is_usable &= SSL_CTX_add1_chain_cert(context, chain[index].get()) == 1;
  if (!is_usable) refuse_pem(body, "certificate", "OpenSSL will not use it: it may be too weak");
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> parsed(
      PEM_read_bio_PrivateKey(source_of(key).get(), nullptr, give_no_password, nullptr),
      &EVP_PKEY_free);
  if (parsed == nullptr) refuse_pem(body, "key", "it must hold an unencrypted key as PEM text");
  if (SSL_CTX_use_PrivateKey(context, parsed.get()) != 1 || SSL_CTX_check_private_key(context) != 1)
    refuse_pem(body, "key", "it is not the key of the certificate");
}

}  // namespace

TlsClient make_tls_client(const Field& body, const std::string& ca, const std::string& certificate,
                          const std::string& key) {
  TlsClient client(SSL_CTX_new(TLS_client_method()), &SSL_CTX_free);
  SSL_CTX* const context = client.get();
  if (context == nullptr) throw Refusal(Status::failed, "cannot set up OpenSSL");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    for (const OwnedCertificate& authority : read_certificates(body, "ca", ca))
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());
    add_revocation_lists(SSL_CTX_get_cert_store(context), ca);
  }
  if (!certificate.empty()) set_identity(context, body, certificate, key);
  ERR_clear_error();
  return client;
}

}  // namespace switchyard::links
