// The routes for topic views.
#include "control/rest/messages.h"
#include "control/rest/route.h"
#include "control/views/preview.h"

namespace switchyard {
namespace {

using ViewCounts = std::map<views::ViewId, views::Counts>;

ViewCounts count_views(const Call& call, const std::vector<views::ViewId>& ids) {
  return from_shards(call.services.broker.view_admin().counts(ids));
}

// The reasons that have occurred.
Json::Object describe_skips(const views::Counts& counts) {
  Json::Object reasons;
  for (std::uint8_t index = 0; views::Skip{index} != views::Skip::count; ++index) {
    if (const std::uint64_t count = counts[views::Skip{index}]; count != 0)
      reasons.push_back({std::string(name_of(views::Skip{index})), count});
  }
  return reasons;
}

Json with_warning(Json::Object object, const views::View& view) {
  if (view.is_steerable()) {
    object.push_back({"warning",
                      "a payload decides the first level of the reference topics, so each is "
                      "published only if the source's publisher may publish there; set within to "
                      "bound the view by a filter instead"});
  }
  return object;
}

// The shards may not have heard of it yet.
Json describe_view(const ViewSnapshot::Entry& view, const ViewCounts& all) {
  const auto found = all.find(view.id);
  const views::Counts counts = found != all.end() ? found->second : views::Counts();
  return with_warning({{"name", view.name},
                       {"spec", view.spec},
                       {"within", view.within},
                       {"rank", view.id},
                       {"sources", counts.sources},
                       {"published", counts.published},
                       {"removed", counts.removed},
                       {"topics", counts.topics},
                       {"waiting", counts.waiting},
                       {"skipped", describe_skips(counts)}},
                      *view.compiled);
}

HttpAnswer list_views(const Call& call) {
  const auto snapshot = call.services.views.snapshot();
  const Listing<std::string> page = page_of_keys(snapshot->entries, call.slice());
  std::vector<views::ViewId> ids;
  ids.reserve(page.items.size());
  for (const std::string& name : page.items) ids.push_back(snapshot->at(name).id);
  const ViewCounts counts = count_views(call, ids);
  return list_answer(page, [&](Bytes name) { return describe_view(snapshot->at(name), counts); });
}

HttpAnswer get_view(const Call& call) {
  const auto snapshot = call.services.views.snapshot();
  const ViewSnapshot::Entry& view = snapshot->at(call.subject);
  return json_answer(describe_view(view, count_views(call, {view.id})));
}

HttpAnswer put_view(const Call& call) {
  const auto [difference, snapshot] =
      call.services.views.set(call.actor, call.subject, Field(call.body));
  const ViewSnapshot::Entry& view = snapshot->at(call.subject);
  return json_answer(describe_view(view, count_views(call, {view.id})),
                     status_of_put(!difference.added.empty()));
}

HttpAnswer delete_view(const Call& call) {
  call.services.views.remove(call.actor, call.subject);
  return {};
}

HttpAnswer preview_view(const Call& call) {
  const Field body(call.body);
  body.allow_only(
      {"spec", "within", "topic", "payload", "payload_base64", "qos", "retain", "properties"});
  const ViewDefinition view = compile_view(body, 1);
  Broker& broker = call.services.broker;
  const Limits limits = broker.limits();
  const Preview result =
      preview(*view.compiled, read_message(body, limits), limits, [&](const std::string& topic) {
        return from_shards(broker.view_admin().retained_value(topic));
      });
  Json::Array items;
  for (const std::string& packet : result.packets) items.push_back(describe_message(packet));
  Json::Object answer = {{"selected", result.is_selected},
                         {"skipped", describe_skips(result.counts)},
                         {"truncated", result.is_truncated}};
  answer.push_back({"items", std::move(items)});
  return json_answer(with_warning(std::move(answer), *view.compiled));
}

}  // namespace

std::vector<ApiRoute> view_routes() {
  constexpr std::string_view kView = "/v1/views/{name}";
  // clang-format off
  return {
      {"GET", "/v1/views", Role::read, scope::kHere, "The views", list_views, "View[]"},
      {"GET", kView, Role::read, scope::kHere, "One view, and its counters", get_view, "View"},
      {"PUT", kView, Role::admin, scope::kRules, "Create or replace a view", put_view, "View", {},
       "NewView", 256 * kKiB},
      {"DELETE", kView, Role::admin, scope::kRules, "Delete a view, and its reference topics",
       delete_view},
      {"POST", "/v1/views:preview", Role::read, scope::kHere, "What a view would make of a message",
       preview_view, "Preview", {}, "PreviewRequest", 32 * kMiB},
  };
  // clang-format on
}

}  // namespace switchyard
