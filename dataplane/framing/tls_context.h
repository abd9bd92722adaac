// One side's certificates and rules for TLS. Loading reads files; after that it never changes, and
// any thread may use it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "dataplane/base/result.h"
#include "dataplane/base/time.h"

struct ssl_ctx_st;
struct x509_st;

namespace switchyard::framing {

enum class TlsVersion : std::uint8_t { v1_2, v1_3 };

// The paths are of PEM files.
struct TlsSettings {
  std::string certificate;  // With its chain behind it.
  std::string key;
  std::string client_ca;  // Empty: clients are not asked for certificates.
  std::string revocation_list;
  bool require_certificate = false;
  bool username_from_certificate = false;
  TlsVersion min_version = TlsVersion::v1_2;
  // Lists in OpenSSL's own syntax, in place of the defaults. The first is for TLS 1.2.
  std::optional<std::string> ciphers;
  std::optional<std::string> ciphers_tls13;
  std::optional<std::string> groups;
};

class TlsContext {
 public:
  using Shared = std::shared_ptr<const TlsContext>;

  // It issues tickets, and dates them by the machine's clock or by one that outlives it.
  static Result<Shared> for_server(const TlsSettings& settings, const Clock* clock = nullptr);
  // It believes any server, so it is only for generating load. Its certificate is optional.
  static Result<Shared> for_load(const TlsSettings& settings = {});

  // Between the nodes of a cluster, either side must prove itself: by a certificate from
  // `client_ca`, or by a key that both derive from one secret.
  static Result<Shared> for_node(TlsSettings settings, bool is_server);
  static Result<Shared> for_node(std::string_view secret, bool is_server);

  TlsContext(bool is_server, bool names_users);
  TlsContext(const TlsContext&) = delete;
  TlsContext& operator=(const TlsContext&) = delete;
  ~TlsContext();

  ssl_ctx_st* native() const { return native_; }
  bool is_server() const { return is_server_; }
  bool names_users() const { return names_users_; }
  // Equal for two contexts that accept the same certificates, and make the same of them.
  std::uint64_t trust_digest() const { return trust_digest_; }
  // Whether its own certificate names that node. See `names_node`.
  bool is_of_node(std::string_view name) const;

 private:
  static Result<Shared> make(const TlsSettings& settings, bool is_server, bool has_identity,
                             std::optional<std::string_view> secret = {});
  void use_shared_key(std::string_view secret);

  ssl_ctx_st* const native_;
  std::uint64_t trust_digest_ = 0;
  std::array<unsigned char, 32> shared_key_{};
  const bool is_server_;
  const bool names_users_;
};

// The subject's common name. Nothing if it has none or several, or one that is longer than 256
// bytes or has control characters.
std::string usable_name_of(const x509_st* certificate);

// Whether the name is the certificate's common name, or one of its DNS names. A wildcard names
// none.
bool names_node(const x509_st* certificate, std::string_view name);

}  // namespace switchyard::framing
