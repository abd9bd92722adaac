// One connection's TLS, from bytes to bytes. One thread at a time, which may change.
#pragma once

#include <string>

#include "dataplane/framing/fault.h"
#include "dataplane/framing/scratch.h"
#include "dataplane/framing/tls_context.h"

struct ssl_session_st;
struct ssl_st;

namespace switchyard::framing {

class TlsStream {
 public:
  // It costs nothing until the first `receive`.
  explicit TlsStream(TlsContext::Shared context)
      : context_(std::move(context)), checked_against_(context_->trust_digest()) {}
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;
  ~TlsStream();

  // Appends what whole records hold to `clear`, and the handshake or an alert to `wire`. A client
  // begins with no bytes. After a fault nothing more may be called.
  LayerFault receive(Bytes bytes, ScratchBuffer& clear, ScratchBuffer& wire);
  // These two need an established stream.
  LayerFault send(Bytes clear, ScratchBuffer& wire);
  void send_close(ScratchBuffer& wire);

  // For a client: what resumes this session, or null; and its use, before the first `receive`.
  using Ticket = std::shared_ptr<ssl_session_st>;
  Ticket ticket() const;
  void offer(const Ticket& ticket);
  bool is_resumed() const;

  bool is_established() const { return is_established_; }
  bool peer_has_left() const { return peer_has_left_; }
  std::string certified_name() const;
  // False if the peer has shown a certificate that does not name this node.
  bool peer_may_be_node(std::string_view name) const;

  // For a server's established stream, after a reload: whether `current` trusts otherwise than the
  // context that last accepted the peer, and if so, whether it accepts the peer too.
  bool needs_recheck(const TlsContext& current) const {
    return is_established_ && current.trust_digest() != checked_against_;
  }
  LayerFault recheck(const TlsContext& current);

 private:
  friend struct TlsPipe;

  bool start();
  LayerFault outcome_of(int result);

  const TlsContext::Shared context_;
  std::uint64_t checked_against_;
  ssl_st* native_ = nullptr;
  Bytes input_;  // These two are set for the length of a call.
  ScratchBuffer* output_ = nullptr;
  bool is_established_ = false;
  bool peer_has_left_ = false;
};

}  // namespace switchyard::framing
