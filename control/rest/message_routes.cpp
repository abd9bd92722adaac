// The routes that publish, and those for retained messages.
#include <fmt/core.h>

#include "control/rest/messages.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

// The drops that break the promise that a message is on disk. A full queue's does not.
struct StorageDrop {
  DropCause cause;
  const char* why;
};
constexpr StorageDrop kStorageDrops[] = {
    {DropCause::storage_unavailable, "the disk is full or has failed"},
    {DropCause::namespace_full, "a namespace has reached its max_bytes"},
    {DropCause::retained_no_memory, "there is no memory for retained messages"}};

HttpAnswer publish(const Call& call) {
  const Broker& broker = call.services.broker;
  std::vector<std::string> packets = read_messages(call.body, broker.limits());
  const std::size_t count = packets.size();
  if (const auto rejection =
          from_shards(call.services.broker.catalog_controls().first_rejection(packets))) {
    const Field body(call.body);
    const Field message =
        call.body.as<Json::Array>() != nullptr ? body.items(count)[rejection->index] : body;
    throw Refusal(Status::invalid, "the catalog rejects it: " + rejection->detail,
                  message.path_to(rejection->is_of_payload ? "payload" : "topic"));
  }
  std::vector<std::uint64_t> before;
  for (const StorageDrop& drop : kStorageDrops) before.push_back(broker.total(drop.cause));
  const std::size_t dropped = from_shards(call.controls().publish(std::move(packets)));
  // The shards tell only how many. Another client's drop may take the blame for one of these, but
  // none of these goes unnoticed.
  for (std::size_t index = 0; dropped != 0 && index < before.size(); ++index) {
    const auto [cause, why] = kStorageDrops[index];
    if (broker.total(cause) != before[index] ||
        (cause == DropCause::storage_unavailable && broker.storage_health() != log::Health::well)) {
      throw Refusal(Status::unavailable,
                    fmt::format("{} of {} could not be stored: {}", dropped, count, why));
    }
  }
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
      {"POST", "/v1/publish", Role::admin, reach::kHere, "Publish a message, or an array of them",
       publish, "Published", {}, "Messages", 32 * kMiB},
      {"GET", "/v1/retained", Role::read, reach::kHere, "The retained messages that match",
       list_retained, "Message[]", {"filter"}},
      {"DELETE", "/v1/retained", Role::admin, reach::kHere,
       "Remove the retained messages that match", remove_retained, "Removed", {"filter"}},
  };
  // clang-format on
}

}  // namespace switchyard
