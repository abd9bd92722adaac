// What a handler answers: JSON, a problem, or a promise of either. Any thread.
#pragma once

#include <functional>

#include "control/common/json.h"
#include "control/common/refusal.h"

namespace switchyard {

struct HttpAnswer {
  using Producer = std::function<HttpAnswer()>;  // It may throw a Refusal.
  using Resume = std::function<void(Producer)>;  // Any thread, a shard's too. Call it once.

  Status status = Status::no_content;
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  bool is_immutable = false;  // Any other may not be cached.
  // A handler that must wait sets only this, which starts the wait and returns at once.
  std::function<void(Resume)> deferred;
};

HttpAnswer json_answer(const Json& value, Status status = Status::ok);
// RFC 9457, with `extensions` as further members.
HttpAnswer problem_answer(const Refusal& refusal, Json::Object extensions = {});

}  // namespace switchyard
