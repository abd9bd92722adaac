// A request to the HTTP server and its response, free of the HTTP library. Any thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace switchyard::net {

struct HttpHead {
  std::string method;
  std::string target;  // The path and the query, still percent-encoded.
  std::string authorization;
};

struct HttpError {
  int status;
  std::string detail;
};

struct HttpBody {
  std::string text;  // Decompressed.
  std::optional<HttpError> error;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;  // The server adds those that frame it.
};

// Whoever is given an exchange must call `respond` once, and may use it no further after that.
class HttpExchange {
 public:
  virtual ~HttpExchange() = default;

  virtual const HttpHead& head() const = 0;
  // The client is not asked for its body before this call. `then` runs on a handler thread.
  virtual void read_body(std::size_t limit, std::function<void(HttpBody)> then) = 0;
  // Until `respond`, the connection does not count as active. The caller must bound how many do.
  virtual void defer() = 0;
  virtual void respond(HttpResponse response) = 0;
};

// Neither may throw.
struct HttpHandlers {
  std::function<void(std::shared_ptr<HttpExchange>)> request;  // On a handler thread.
  std::function<HttpResponse(const HttpError&)> bad_head;      // On the I/O thread.
};

}  // namespace switchyard::net
