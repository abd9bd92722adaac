// The routes that publish, and those for retained messages.
#include <fmt/core.h>

#include "control/rest/messages.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

// The problem has the highest status of any message, so 503 whenever another try could help.
HttpAnswer answer_results(std::span<const PublishResult> results) {
  Json::Array undelivered;
  std::size_t refused = 0;
  Status worst = Status::ok;
  std::size_t first_worst = 0;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const PublishResult& result = results[index];
    if (!result.is_refused() && !result.is_dropped()) continue;
    const Status status = result.is_refused() ? status_of_refused(result) : Status::ok;
    undelivered.emplace_back(Json::Object{
        {"index", index}, {"status", static_cast<int>(status)}, {"detail", result.detail}});
    if (result.is_refused()) ++refused;
    if (status > worst) std::tie(worst, first_worst) = std::pair(status, index);
  }
  Json::Object answer = {{"published", results.size() - refused},
                         {"dropped", undelivered.size() - refused}};
  if (!undelivered.empty()) answer.push_back({"undelivered", std::move(undelivered)});
  if (refused == 0) return json_answer(std::move(answer));
  const std::string which = results.size() == 1
                                ? "the message was refused"
                                : fmt::format("refused {} of {} messages, such as [{}]", refused,
                                              results.size(), first_worst);
  return problem_answer({worst, which + ": " + results[first_worst].detail}, std::move(answer));
}

HttpAnswer publish(const Call& call) {
  const auto packets = std::make_shared<std::vector<std::string>>(
      read_messages(call.body, call.services.broker.limits()));
  if (const auto rejection =
          from_shards(call.services.broker.catalog_admin().first_rejection(*packets))) {
    const Field body(call.body);
    const Field message = call.body.as<Json::Array>() != nullptr
                              ? body.items(packets->size())[rejection->index]
                              : body;
    throw Refusal(Status::invalid, "the catalog rejects it: " + rejection->detail,
                  message.path_to(rejection->is_of_payload ? "payload" : "topic"));
  }
  // `finish` keeps the packets alive, since the shard reads them until it gives the results.
  const auto finish = [packets](MqttAdmin::PublishResults& results) {
    return answer_results(from_shards(std::move(results)));
  };
  return {.deferred = [=, &broker = call.services.broker](const HttpAnswer::Resume& resume) {
    broker.mqtt_admin().publish(*packets, CatalogCheck::apply,
                                [=](MqttAdmin::PublishResults results) {
                                  resume(std::bind_front(finish, std::move(results)));
                                });
  }};
}

HttpAnswer list_retained(const Call& call) {
  const matcher::Filter filter = read_filter(call.query.find("filter").value_or("#"));
  return list_answer(from_shards(call.mqtt_admin().retained(filter.key(), call.slice())),
                     describe_message);
}

HttpAnswer remove_retained(const Call& call) {
  const std::string text = call.query.at("filter");
  const matcher::Filter filter = read_filter(text);
  const std::size_t removed = from_shards(call.mqtt_admin().remove_retained(filter.key()));
  if (removed != 0) call.audit("retained.delete", text, "removed " + std::to_string(removed));
  return json_answer(Json::Object{{"removed", removed}});
}

}  // namespace

std::vector<ApiRoute> message_routes() {
  // clang-format off
  return {
      {"POST", "/v1/publish", Role::admin, scope::kHere, "Publish a message, or an array of them",
       publish, "Published", {}, "Messages", 32 * kMiB},
      {"GET", "/v1/retained", Role::read, scope::kHere, "The retained messages that match",
       list_retained, "Message[]", {"filter"}},
      {"DELETE", "/v1/retained", Role::admin, scope::kHere,
       "Remove the retained messages that match", remove_retained, "Removed", {"filter"}},
  };
  // clang-format on
}

}  // namespace switchyard
