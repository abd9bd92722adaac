#include "control/rest/answer.h"

#include <algorithm>

namespace switchyard {
namespace {

const char* title_of(Status status) {
  switch (status) {
    case Status::invalid: return "Bad Request";
    case Status::unauthorized: return "Unauthorized";
    case Status::forbidden: return "Forbidden";
    case Status::not_found: return "Not Found";
    case Status::wrong_method: return "Method Not Allowed";
    case Status::conflict: return "Conflict";
    case Status::too_large: return "Content Too Large";
    case Status::target_too_long: return "URI Too Long";
    case Status::too_many: return "Too Many Requests";
    case Status::unavailable: return "Service Unavailable";
    default: return "Internal Server Error";
  }
}

}  // namespace

HttpAnswer json_answer(const Json& value, Status status) {
  return {status, "application/json", value.dump() + '\n'};
}

HttpAnswer problem_answer(const Refusal& refusal, Json::Object extensions) {
  Json::Object problem = {{"title", title_of(refusal.status)},
                          {"status", static_cast<int>(refusal.status)},
                          {"detail", refusal.what()}};
  if (!refusal.field.empty()) problem.push_back({"field", refusal.field});
  if (refusal.column != 0) problem.push_back({"column", refusal.column});
  if (!refusal.expected.empty()) problem.push_back({"expected", refusal.expected});
  if (refusal.pointer) problem.push_back({"pointer", refusal.pointer});
  std::ranges::move(extensions, std::back_inserter(problem));
  HttpAnswer answer = json_answer(std::move(problem), refusal.status);
  answer.content_type = "application/problem+json";
  if (refusal.status == Status::unauthorized)
    answer.headers.emplace_back("WWW-Authenticate", "Bearer");
  return answer;
}

}  // namespace switchyard
