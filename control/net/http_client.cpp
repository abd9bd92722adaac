#include "control/net/http_client.h"

#include <curl/curl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>

#include <memory>
#include <utility>

namespace switchyard::net {
namespace {

constexpr std::size_t kMostIdleSessions = 4;  // Each takes three descriptors.

struct Transfer {
  const ClientRequest& request;
  CURL* handle;
  ClientReply reply;
};

std::size_t append_to_body(const char* data, std::size_t /*one*/, std::size_t size, void* body) {
  static_cast<std::string*>(body)->append(data, size);
  return size;
}

// libcurl calls this before each try. It would repeat even a POST whose kept connection has closed.
int before_sending(void* context, char*, char*, int, int) {
  auto& [request, handle, reply] = *static_cast<Transfer*>(context);
  if (std::exchange(reply.was_sent, true) && !request.may_repeat) return CURL_PREREQFUNC_ABORT;
  curl_tlssessioninfo* tls = nullptr;
  curl_easy_getinfo(handle, CURLINFO_TLS_SSL_PTR, &tls);
  if (tls == nullptr || tls->internals == nullptr) return CURL_PREREQFUNC_OK;
  if (X509* const certificate = SSL_get0_peer_certificate(static_cast<SSL*>(tls->internals)))
    reply.server_lacks_client_auth =
        (X509_get_extended_key_usage(certificate) & XKU_SSL_CLIENT) == 0;
  return CURL_PREREQFUNC_OK;
}

// Unlike libcurl's own default, OpenSSL's heeds SSL_CERT_FILE and SSL_CERT_DIR.
CURLcode trust_system(CURL* /*handle*/, void* context, void* /*unused*/) {
  SSL_CTX_set_default_verify_paths(static_cast<SSL_CTX*>(context));
  return CURLE_OK;
}

void set_tls(CURL* handle, const ClientTls& tls) {
  const auto or_null = [](const std::string& path) {
    return path.empty() ? nullptr : path.c_str();
  };
  curl_easy_setopt(handle, CURLOPT_CAINFO, or_null(tls.ca_file));
  curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  if (tls.ca_file.empty()) curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, trust_system);
  curl_easy_setopt(handle, CURLOPT_CA_CACHE_TIMEOUT, 0L);
  curl_easy_setopt(handle, CURLOPT_SSL_SESSIONID_CACHE, 0L);
  curl_easy_setopt(handle, CURLOPT_SSL_OPTIONS, long{CURLSSLOPT_NO_PARTIALCHAIN});
  curl_easy_setopt(handle, CURLOPT_SSLCERT, or_null(tls.certificate));
  curl_easy_setopt(handle, CURLOPT_SSLKEY, or_null(tls.key));
}

ClientFailure failure_of(CURLcode code, bool was_sent) {
  if (code == CURLE_OK) return ClientFailure::none;
  if (was_sent) return ClientFailure::no_answer;
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT: return ClientFailure::connect_timeout;
    case CURLE_SSL_CONNECT_ERROR: return ClientFailure::handshake;
    case CURLE_SSL_CACERT_BADFILE: return ClientFailure::bad_ca_file;
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_BAD_FUNCTION_ARGUMENT: return ClientFailure::bad_own_certificate;
    case CURLE_PEER_FAILED_VERIFICATION: return ClientFailure::untrusted;
    default: return ClientFailure::cannot_connect;
  }
}

}  // namespace

// One call at a time, and the connection that the last one left open.
class HttpClient::Session {
 public:
  Session() { curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 1L); }
  Session(const Session&) = delete;
  ~Session() { curl_multi_cleanup(multi_); }

  void wake() { curl_multi_wakeup(multi_); }

  // libcurl 7.88 takes a connection for alive when TLS's closing alert waits on it.
  bool has_lost_connection() const {
    pollfd watched{kept_socket_, POLLIN};
    return kept_socket_ == CURL_SOCKET_BAD || poll(&watched, 1, 0) != 0;
  }

  ClientReply send(const ClientRequest& request, const HttpClient& client) {
    const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
        curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
    curl_slist_append(headers.get(), "Content-Type: application/json");
    if (!request.bearer_token.empty())
      curl_slist_append(headers.get(), ("Authorization: Bearer " + request.bearer_token).c_str());
    // Its end also takes it out of `multi_`, which keeps the connection if the call was completed.
    const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
    CURL* const handle = owner.get();
    Transfer transfer{request, handle};
    curl_easy_setopt(handle, CURLOPT_URL, request.origin.c_str());
    curl_easy_setopt(handle, CURLOPT_REQUEST_TARGET, request.target.c_str());
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
    if (request.method == "POST" || request.method == "PUT") {
      curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t(request.body.size()));
      curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    }
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, long{request.connect_timeout.count()});
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, &transfer);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, append_to_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer.reply.body);
    set_tls(handle, client.tls_);
    kept_socket_ = CURL_SOCKET_BAD;
    curl_multi_add_handle(multi_, handle);
    const CURLcode code = run(transfer, client.is_cancelled_);
    if (code == CURLE_OK) curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &kept_socket_);
    transfer.reply.failure = failure_of(code, transfer.reply.was_sent);
    return std::move(transfer.reply);
  }

 private:
  CURLcode run(Transfer& transfer, const std::atomic<bool>& is_cancelled) {
    using Clock = std::chrono::steady_clock;
    auto& [request, handle, reply] = transfer;
    Clock::time_point deadline;
    for (curl_off_t moved = -1; !is_cancelled;) {
      int running = 0;
      if (curl_multi_perform(multi_, &running) != CURLM_OK) return CURLE_FAILED_INIT;
      long status = 0;
      curl_off_t sent = 0;
      curl_off_t received = 0;
      curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
      curl_easy_getinfo(handle, CURLINFO_SIZE_UPLOAD_T, &sent);
      curl_easy_getinfo(handle, CURLINFO_SIZE_DOWNLOAD_T, &received);
      reply.status = static_cast<int>(status);
      if (request.on_data && status == 200 && !request.on_data(reply.body)) return CURLE_OK;
      if (const CURLMsg* const end = curl_multi_info_read(multi_, &running))
        return end->data.result;
      if (!reply.was_sent || std::exchange(moved, sent + received) != sent + received)
        deadline = Clock::now() + request.idle_timeout;
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      if (left.count() <= 0) return CURLE_OPERATION_TIMEDOUT;
      curl_multi_poll(multi_, nullptr, 0, static_cast<int>(left.count()), nullptr);
    }
    return CURLE_ABORTED_BY_CALLBACK;
  }

  CURLM* const multi_ = curl_multi_init();
  curl_socket_t kept_socket_ = CURL_SOCKET_BAD;
};

HttpClient::HttpClient(ClientTls tls) : tls_(std::move(tls)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

HttpClient::~HttpClient() = default;

ClientReply HttpClient::send(const ClientRequest& request) {
  std::unique_lock lock(mutex_);
  idle_.remove_if(std::mem_fn(&Session::has_lost_connection));
  if (idle_.empty()) idle_.emplace_back();
  const auto session = idle_.begin();
  busy_.splice(busy_.end(), idle_, session);
  lock.unlock();
  // It comes back even if `on_data` throws.
  const std::shared_ptr<void> give_back(nullptr, [&](void*) {
    lock.lock();
    idle_.splice(idle_.begin(), busy_, session);
    if (idle_.size() > kMostIdleSessions) idle_.pop_back();
  });
  return session->send(request, *this);
}

void HttpClient::cancel() {
  is_cancelled_ = true;
  const std::lock_guard lock(mutex_);
  for (Session& session : busy_) session.wake();
}

}  // namespace switchyard::net
