#include "control/rest/forwarding.h"

namespace switchyard {
namespace {

Json describe_forwarded(std::string_view method, const std::string& target, const Call& call) {
  return Json::Object{{"do", "request"},
                      {"method", method},
                      {"target", target},
                      {"actor", call.actor},
                      {"role", kRoleNames[static_cast<std::size_t>(call.role)]},
                      {"body", method == "GET" ? "" : call.body.dump()}};
}

HttpAnswer answer_in(const Json& forwarded) {
  const Field answer(forwarded);
  return {static_cast<Status>(answer.at("status").number(200, 599)),
          answer.at("content_type").text(), answer.at("body").text()};
}

}  // namespace

// A pull may wait for half a minute.
HttpAnswer forward_to(cluster::NodeId node, std::string_view method, const Call& call) {
  return answer_in(call.services.cluster->connector().call(
      node, describe_forwarded(method, call.target, call), std::chrono::seconds(40)));
}

NodeAnswers get_from_others(const std::string& target, const Call& call) {
  const cluster::Cluster& cluster = *call.services.cluster;
  NodeAnswers others;
  for (const auto& [node, outcome] : cluster.connector().call_each(
           cluster.others(), describe_forwarded("GET", target, call), std::chrono::seconds(10))) {
    if (const Refusal* const failure = std::get_if<Refusal>(&outcome)) {
      others.failure.emplace(*failure);
    } else if (const HttpAnswer answer = answer_in(std::get<Json>(outcome));
               answer.status == Status::ok) {
      others.bodies[node] = Json::parse(answer.body);
    }
  }
  return others;
}

ForwardedRequest read_forwarded(const Field& forwarded) {
  return {forwarded.at("method").text(),
          forwarded.at("target").text(),
          forwarded.at("body").text(),
          {.name = forwarded.at("actor").text(),
           .role = static_cast<Role>(forwarded.at("role").choice(kRoleNames))}};
}

Json describe_forwarded_answer(const HttpAnswer& answer) {
  return Json::Object{{"status", static_cast<int>(answer.status)},
                      {"content_type", answer.content_type},
                      {"body", answer.body}};
}

}  // namespace switchyard
