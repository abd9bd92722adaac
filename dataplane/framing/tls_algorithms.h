// Chooses a context's ciphers and groups, so that the system's OpenSSL configuration does not.
#pragma once

#include "dataplane/framing/tls_context.h"

namespace switchyard::framing {

// An error names the first word that OpenSSL does not know.
Result<> choose_algorithms(ssl_ctx_st* context, const TlsSettings& settings);

}  // namespace switchyard::framing
