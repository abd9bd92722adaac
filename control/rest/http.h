// A request and its answer, free of the HTTP library. Any thread.
#pragma once

#include <functional>

#include "control/common/json.h"
#include "control/common/refusal.h"

namespace switchyard {

struct HttpRequest {
  std::string method;
  std::string target;  // The path and the query, still percent-encoded.
  std::string authorization;
  // Nothing of the body is kept until this is called. It throws a Refusal past `limit` bytes.
  std::function<std::string(std::size_t limit)> read_body;
  // Until its answer is ready, the connection no longer counts against the server's seats. The
  // handler must bound how many do this.
  std::function<void()> leave_seat = [] {};
};

struct HttpAnswer {
  Status status = Status::no_content;
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  bool is_immutable = false;  // Any other may not be cached.
};

HttpAnswer json_answer(const Json& value, Status status = Status::ok);
// RFC 9457, with `extensions` as further members.
HttpAnswer problem_answer(const Refusal& refusal, Json::Object extensions = {});

}  // namespace switchyard
