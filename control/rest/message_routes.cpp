// The routes that publish, and those for retained messages.
#include "control/rest/messages.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

HttpAnswer publish(const Call& call) {
  std::vector<std::string> packets = read_messages(call.body, call.services.broker.limits());
  const std::size_t count = packets.size();
  const std::size_t dropped = from_shards(call.controls().publish(std::move(packets)));
  return json_answer(Json::Object{{"published", count}, {"dropped", dropped}});
}

HttpAnswer list_retained(const Call& call) {
  const matcher::Filter filter = read_filter(call.query.find("filter").value_or("#"));
  return list_answer(from_shards(call.controls().retained(filter.key(), call.slice())),
                     describe_message);
}

HttpAnswer remove_retained(const Call& call) {
  const std::string text = call.query.at("filter");
  const matcher::Filter filter = read_filter(text);
  const std::size_t removed = from_shards(call.controls().remove_retained(filter.key()));
  if (removed != 0) call.audit("retained.delete", text, "removed " + std::to_string(removed));
  return json_answer(Json::Object{{"removed", removed}});
}

}  // namespace

std::vector<ApiRoute> message_routes() {
  // clang-format off
  return {
      {"POST", "/v1/publish", Role::admin, "Publish a message, or an array of them", publish,
       "Published", {}, "Messages", 32 * kMiB},
      {"GET", "/v1/retained", Role::read, "The retained messages that match", list_retained,
       "Message[]", {"filter"}},
      {"DELETE", "/v1/retained", Role::admin, "Remove the retained messages that match",
       remove_retained, "Removed", {"filter"}},
  };
  // clang-format on
}

}  // namespace switchyard
