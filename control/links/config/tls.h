// What a link trusts, and how it proves itself, when it dials over TLS. Any thread.
#pragma once

#include <memory>

#include "control/common/field.h"

struct ssl_ctx_st;

namespace switchyard::links {

using TlsClient = std::shared_ptr<ssl_ctx_st>;

// Each is PEM text, or empty. Without `ca` it trusts the system's authorities. It throws a Refusal
// that names the field of `body`.
TlsClient make_tls_client(const Field& body, const std::string& ca, const std::string& certificate,
                          const std::string& key);

}  // namespace switchyard::links
