// The client of all outgoing HTTP, on libcurl. It keeps a few connections open between calls. It
// uses no proxy, follows no redirect, and sends each target as it is given. Any thread.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <string>

namespace switchyard::net {

// The paths are of PEM files, which are read for each new connection.
struct ClientTls {
  std::string ca_file;  // Empty: the system's authorities.
  std::string certificate;
  std::string key;
};

struct ClientRequest {
  std::string origin;  // http://HOST:PORT or https://HOST:PORT
  std::string method;
  std::string target;     // Percent-encoded.
  std::string_view body;  // JSON.
  std::string bearer_token;
  std::chrono::milliseconds connect_timeout;
  std::chrono::milliseconds idle_timeout;  // The longest time in which no byte moves.
  // Whether it may be sent again when a kept connection closes without an answer.
  bool may_repeat = false;
  // Called as the body of a 200 grows. It may take from the body's front. False ends the call.
  std::function<bool(std::string& body)> on_data;
};

enum class ClientFailure : std::uint8_t {
  none,
  cannot_connect,
  connect_timeout,
  handshake,
  bad_ca_file,
  bad_own_certificate,
  untrusted,
  no_answer,  // Or only a part of one.
};

struct ClientReply {
  ClientFailure failure = ClientFailure::none;
  bool was_sent = false;  // If not, the server cannot have acted on it.
  int status = 0;
  std::string body;
  bool server_lacks_client_auth = false;  // Among its certificate's extended key usages.
};

class HttpClient {
 public:
  explicit HttpClient(ClientTls tls);
  ~HttpClient();

  ClientReply send(const ClientRequest& request);
  // Ends the calls that are under way, and any later one.
  void cancel();
  bool is_cancelled() const { return is_cancelled_; }

 private:
  class Session;

  const ClientTls tls_;
  std::atomic<bool> is_cancelled_{false};
  std::mutex mutex_;
  std::list<Session> idle_;
  std::list<Session> busy_;
};

}  // namespace switchyard::net
