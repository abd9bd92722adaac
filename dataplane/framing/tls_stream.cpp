#include "dataplane/framing/tls_stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "dataplane/framing/session_tickets.h"

namespace switchyard::framing {

// The BIO through which OpenSSL reads the caller's bytes, and writes to the caller's scratch.
struct TlsPipe {
  static TlsStream& stream_of(BIO* pipe) { return *static_cast<TlsStream*>(BIO_get_data(pipe)); }

  static int read(BIO* pipe, char* to, std::size_t most, std::size_t* count) {
    Bytes& input = stream_of(pipe).input_;
    BIO_clear_retry_flags(pipe);
    *count = std::min(most, input.size());
    copy_records(to, input.substr(0, *count));
    input.remove_prefix(*count);
    if (*count == 0) BIO_set_retry_read(pipe);
    return *count != 0 ? 1 : 0;
  }

  static int write(BIO* pipe, const char* from, std::size_t size, std::size_t* count) {
    stream_of(pipe).output_->append({from, size});
    *count = size;
    return 1;
  }

  static long control(BIO* /*pipe*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
  }

  static const BIO_METHOD* method() {
    static const BIO_METHOD* const made = [] {
      BIO_METHOD* const fresh = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "bytes");
      BIO_meth_set_read_ex(fresh, read);
      BIO_meth_set_write_ex(fresh, write);
      BIO_meth_set_ctrl(fresh, control);
      return fresh;
    }();
    return made;
  }
};

namespace {

constexpr LayerFault kNoCertificate{RejectReason::certificate_missing,
                                    "this listener requires a client certificate"};

LayerFault certificate_fault(long verify_result) {
  if (verify_result == X509_V_ERR_APPLICATION_VERIFICATION)
    return {RejectReason::certificate_without_name,
            "the certificate needs one printable common name"};
  return {verify_result == X509_V_ERR_CERT_REVOKED ? RejectReason::certificate_revoked
                                                   : RejectReason::certificate_untrusted,
          X509_verify_cert_error_string(verify_result)};
}

// Dates are left out: a reload must not cut off a fleet because a revocation list is overdue.
int verify_again(SSL_CTX* context, X509* certificate, STACK_OF(X509) * chain) {
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> check(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  if (!check ||
      X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context), certificate, chain) != 1)
    return X509_V_ERR_OUT_OF_MEM;
  X509_STORE_CTX_set_default(check.get(), "ssl_client");
  X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_NO_CHECK_TIME);
  X509_STORE_CTX_set_verify_cb(check.get(), SSL_CTX_get_verify_callback(context));
  if (X509_verify_cert(check.get()) == 1) return X509_V_OK;
  const int error = X509_STORE_CTX_get_error(check.get());
  return error != X509_V_OK ? error : X509_V_ERR_UNSPECIFIED;
}

}  // namespace

TlsStream::~TlsStream() { SSL_free(native_); }

bool TlsStream::start() {
  native_ = SSL_new(context_->native());
  BIO* const pipe = native_ != nullptr ? BIO_new(TlsPipe::method()) : nullptr;
  if (pipe == nullptr) return false;
  BIO_set_data(pipe, this);
  BIO_set_init(pipe, 1);
  SSL_set_bio(native_, pipe, pipe);
  context_->is_server() ? SSL_set_accept_state(native_) : SSL_set_connect_state(native_);
  return true;
}

LayerFault TlsStream::receive(Bytes bytes, ScratchBuffer& clear, ScratchBuffer& wire) {
  if (native_ == nullptr && !start())
    return {RejectReason::tls_handshake_failed, "OpenSSL has no memory"};
  input_ = bytes;
  output_ = &wire;
  if (!is_established_) {
    const int result = SSL_do_handshake(native_);
    if (result != 1) return outcome_of(result);
    ERR_clear_error();
    is_established_ = true;
  }
  // OpenSSL does not read ahead, and there is room for a whole record, so none stays inside it.
  while (!input_.empty() && !peer_has_left_) {
    const int result =
        SSL_read(native_, clear.room_for(SSL3_RT_MAX_PLAIN_LENGTH), SSL3_RT_MAX_PLAIN_LENGTH);
    if (result <= 0) return outcome_of(result);
    clear.commit(result);
  }
  return {};
}

LayerFault TlsStream::send(Bytes clear, ScratchBuffer& wire) {
  input_ = {};
  output_ = &wire;
  std::size_t written = 0;
  if (clear.empty() || SSL_write_ex(native_, clear.data(), clear.size(), &written) == 1) return {};
  ERR_clear_error();
  return {RejectReason::tls_record_bad, "the peer left a handshake message unfinished"};
}

void TlsStream::send_close(ScratchBuffer& wire) {
  input_ = {};
  output_ = &wire;
  if (SSL_shutdown(native_) < 0) ERR_clear_error();
}

// The thread's error queue is left empty, or the next connection would be blamed for this one.
LayerFault TlsStream::outcome_of(int result) {
  const int kind = SSL_get_error(native_, result);
  peer_has_left_ = kind == SSL_ERROR_ZERO_RETURN;
  if (kind == SSL_ERROR_WANT_READ || peer_has_left_) return {};
  const unsigned long code = ERR_peek_error();
  ERR_clear_error();
  const char* detail = ERR_reason_error_string(code);
  if (detail == nullptr) detail = "OpenSSL gave no reason";
  if (is_established_) return {RejectReason::tls_record_bad, detail};
  if (const long verify_result = SSL_get_verify_result(native_);
      verify_result != X509_V_OK && context_->is_server())
    return certificate_fault(verify_result);
  switch (ERR_GET_REASON(code)) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE: return kNoCertificate;
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_HTTP_REQUEST:
      return {RejectReason::tls_handshake_failed, "the peer does not speak TLS"};
    default: return {RejectReason::tls_handshake_failed, detail};
  }
}

// A copy, since OpenSSL spoils the session of a connection that ends without close_notify.
TlsStream::Ticket TlsStream::ticket() const {
  if (!is_established_ || SSL_SESSION_is_resumable(SSL_get_session(native_)) != 1) return {};
  return {SSL_SESSION_dup(SSL_get_session(native_)), SSL_SESSION_free};
}

void TlsStream::offer(const Ticket& ticket) {
  if (ticket && start()) SSL_set_session(native_, ticket.get());
}

bool TlsStream::is_resumed() const { return is_established_ && SSL_session_reused(native_) == 1; }

std::string TlsStream::certified_name() const {
  if (!is_established_ || !context_->names_users()) return {};
  const X509* const certificate = SSL_get0_peer_certificate(native_);
  return certificate != nullptr ? usable_name_of(certificate) : std::string();
}

bool TlsStream::peer_may_be_node(std::string_view name) const {
  const X509* const certificate = SSL_get0_peer_certificate(native_);
  return certificate == nullptr || names_node(certificate, name);
}

LayerFault TlsStream::recheck(const TlsContext& current) {
  X509* const certificate = SSL_get0_peer_certificate(native_);
  const int mode = SSL_CTX_get_verify_mode(current.native());
  if (certificate == nullptr) {
    if ((mode & SSL_VERIFY_FAIL_IF_NO_PEER_CERT) != 0) return kNoCertificate;
  } else if (context_->names_users() && !current.names_users()) {
    return {RejectReason::certificate_untrusted,
            "this listener no longer takes names from certificates"};
  } else if (mode != SSL_VERIFY_NONE) {
    const int verify_result =
        verify_again(current.native(), certificate, intermediates_of(native_).get());
    ERR_clear_error();
    if (verify_result != X509_V_OK) return certificate_fault(verify_result);
  }
  checked_against_ = current.trust_digest();
  return {};
}

}  // namespace switchyard::framing
