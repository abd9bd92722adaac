// Certificates for the tests of TLS, each in one temporary file with its chain and its key.
#pragma once

#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <chrono>
#include <string>

namespace switchyard::testing {

// Each may issue others. Without an issuer it signs itself.
class Certificate {
 public:
  Certificate(const std::string& name, std::chrono::seconds lifetime,
              const Certificate* issuer = nullptr)
      : path(::testing::TempDir() + "switchyard-" + name + "-" + std::to_string(getpid())),
        issuer_(issuer) {
    const Certificate& signer = issuer != nullptr ? *issuer : *this;
    X509_set_version(certificate_, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(certificate_), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate_), lifetime.count());
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate_), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    X509_set_issuer_name(certificate_, X509_get_subject_name(signer.certificate_));
    X509_set_pubkey(certificate_, key_);
    X509_EXTENSION* const authority =
        X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "CA:TRUE");
    X509_add_ext(certificate_, authority, -1);
    X509_EXTENSION_free(authority);
    X509_sign(certificate_, signer.key_, nullptr);
    BIO* const file = BIO_new_file(path.c_str(), "w");
    for (const Certificate* each = this; each != nullptr; each = each->issuer_)
      PEM_write_bio_X509(file, each->certificate_);
    PEM_write_bio_PrivateKey(file, key_, nullptr, nullptr, 0, nullptr, nullptr);
    BIO_free(file);
  }
  Certificate(const Certificate&) = delete;
  ~Certificate() {
    unlink(path.c_str());
    X509_free(certificate_);
    EVP_PKEY_free(key_);
  }

  // Adds to its file a revocation list that names nobody.
  void add_list(std::chrono::seconds lifetime) const {
    X509_CRL* const list = X509_CRL_new();
    X509_CRL_set_issuer_name(list, X509_get_subject_name(certificate_));
    ASN1_TIME* const time = X509_gmtime_adj(nullptr, -1);
    X509_CRL_set1_lastUpdate(list, time);
    X509_CRL_set1_nextUpdate(list, X509_gmtime_adj(time, lifetime.count()));
    ASN1_TIME_free(time);
    X509_CRL_sign(list, key_, nullptr);
    BIO* const file = BIO_new_file(path.c_str(), "a");
    PEM_write_bio_X509_CRL(file, list);
    BIO_free(file);
    X509_CRL_free(list);
  }

  const std::string path;

 private:
  const Certificate* issuer_;
  EVP_PKEY* key_ = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
  X509* certificate_ = X509_new();
};

}  // namespace switchyard::testing
