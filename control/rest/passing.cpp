#include "control/rest/passing.h"

namespace switchyard {
namespace {

Json passed_form(std::string_view method, const std::string& target, const Call& call) {
  return Json::Object{{"do", "request"},
                      {"method", method},
                      {"target", target},
                      {"actor", call.actor},
                      {"role", kRoleNames[static_cast<std::size_t>(call.role)]},
                      {"body", method == "GET" ? "" : call.body.dump()}};
}

HttpAnswer answer_in(const Json& passed) {
  const Field answer(passed);
  return {static_cast<Status>(answer.at("status").number(200, 599)),
          answer.at("content_type").text(), answer.at("body").text()};
}

}  // namespace

// A pull may wait for half a minute.
HttpAnswer pass_on(cluster::NodeId node, std::string_view method, const Call& call) {
  return answer_in(call.services.cluster->dialler().call(
      node, passed_form(method, call.target, call), std::chrono::seconds(40)));
}

Poll ask_others(const std::string& target, const Call& call) {
  const cluster::Cluster& cluster = *call.services.cluster;
  Poll poll;
  for (const auto& [node, outcome] : cluster.dialler().call_each(
           cluster.others(), passed_form("GET", target, call), std::chrono::seconds(10))) {
    if (const Refusal* const failure = std::get_if<Refusal>(&outcome)) {
      poll.failure.emplace(*failure);
    } else if (const HttpAnswer answer = answer_in(std::get<Json>(outcome));
               answer.status == Status::ok) {
      poll.bodies[node] = Json::parse(answer.body);
    }
  }
  return poll;
}

PassedRequest read_passed(const Field& passed) {
  return {{.method = passed.at("method").text(),
           .target = passed.at("target").text(),
           .read_body = [body = passed.at("body").text()](std::size_t) { return body; }},
          {.name = passed.at("actor").text(),
           .role = static_cast<Role>(passed.at("role").choice(kRoleNames))}};
}

Json describe_passed(const HttpAnswer& answer) {
  return Json::Object{{"status", static_cast<int>(answer.status)},
                      {"content_type", answer.content_type},
                      {"body", answer.body}};
}

}  // namespace switchyard
