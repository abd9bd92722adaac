// Lets a server's clients resume their TLS sessions by tickets, on any thread.
//
// A resumed handshake checks no certificate, so a ticket must not outlive what vouched for it. Its
// keys belong to one context, and a reload of the revocation list makes a new context. It also ends
// with the first certificate of its chain to expire, and with the revocation list.
#pragma once

#include <memory>

#include "dataplane/base/time.h"

struct ssl_ctx_st;
struct ssl_st;
struct stack_st_X509;

namespace switchyard::framing {

// From the last full handshake. RFC 8446 4.6.1 allows no more.
inline constexpr std::chrono::days kTicketLifetime{7};
inline constexpr std::chrono::days kTicketKeyPeriod{1};

// After the context's trust is loaded. The clock must outlive it. False when OpenSSL fails.
bool issue_tickets(ssl_ctx_st* context, const Clock& clock);

struct FreeChain {
  void operator()(stack_st_X509* chain) const;
};

// The certificates that a client sent behind its own, in this handshake or in the full one that
// it has resumed.
std::unique_ptr<stack_st_X509, FreeChain> intermediates_of(ssl_st* connection);

}  // namespace switchyard::framing
