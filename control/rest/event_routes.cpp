// The routes for the event catalog: events, their violations, and AsyncAPI.
#include "control/catalog/asyncapi_export.h"
#include "control/catalog/search.h"
#include "control/rest/event_json.h"
#include "control/rest/messages.h"

namespace switchyard {
namespace {

HttpAnswer list_events(const Call& call) {
  const auto snapshot = call.services.events.snapshot();
  const EventSearch search(call.query.find("q").value_or(""));
  const Slice slice = call.slice();
  std::vector<const EventSnapshot::Entry*> page;
  std::optional<std::string> next;
  for (auto at = snapshot->entries.upper_bound(slice.cursor);
       at != snapshot->entries.end() && !next; ++at) {
    if (!search.finds(*at->second)) continue;
    if (page.size() < slice.limit) {
      page.push_back(at->second.get());
    } else {
      next = page.back()->name;
    }
  }
  return page_answer(describe_with_figures(call, *snapshot, page), next);
}

HttpAnswer get_event(const Call& call) {
  return event_answer(call, *call.services.events.snapshot(), call.subject);
}

HttpAnswer put_event(const Call& call) {
  const auto [difference, snapshot] = call.services.events.set(
      call.actor, call.subject, Field(call.body), call.change_options().on_break);
  return event_answer(call, *snapshot, call.subject, status_of_put(!difference.added.empty()));
}

HttpAnswer delete_event(const Call& call) {
  call.services.events.remove(call.actor, call.subject);
  return {};
}

Json describe_violation(const catalog::Violation& violation, const std::string& event) {
  // A shard does not keep the size, so a payload as long as it keeps is taken to have gone on.
  constexpr std::size_t kCutAt = 256;
  const std::size_t size = violation.payload.size();
  const Excerpt excerpt{.start = violation.payload, .bytes = size < kCutAt ? size : size + 1};
  return Json::Object{{"time", time_text(violation.time)},
                      {"event", event},
                      {"part", violation.is_of_payload ? "payload" : "topic"},
                      {"rejected", violation.is_rejected},
                      {"client_id", violation.client_id},
                      {"topic", violation.topic},
                      describe_excerpt(excerpt).front(),
                      {"detail", violation.detail}};
}

// The cursor is a position, so violations that come between two pages make some appear twice.
HttpAnswer list_violations(const Call& call) {
  const auto snapshot = call.services.events.snapshot();
  const std::optional<std::string> only = call.query.find("event");
  const catalog::EventId wanted = only ? snapshot->at(*only).id : 0;
  std::vector<catalog::Violation> all =
      from_shards(call.services.broker.catalog_admin().violations());
  std::erase_if(all, [&](const catalog::Violation& violation) {
    return only ? violation.event != wanted : !snapshot->directory.contains(violation.event);
  });
  const std::size_t limit = call.slice().limit;
  std::size_t at = call.numeric_cursor().value_or(0);
  Json::Array items;
  for (; at < all.size() && items.size() < limit; ++at)
    items.push_back(describe_violation(all[at], snapshot->directory.at(all[at].event)->name));
  return page_answer(std::move(items),
                     at < all.size() ? std::optional(std::to_string(at)) : std::nullopt);
}

HttpAnswer get_asyncapi(const Call& call) {
  return json_answer(
      export_asyncapi(*call.services.events.snapshot(), call.services.broker.version()));
}

HttpAnswer post_asyncapi(const Call& call) {
  const Field body(call.body);
  body.allow_only({"document", "enforce", "skip_refused"});
  ImportOptions options;
  if (const auto mode = body.find("enforce"))
    options.enforce = static_cast<catalog::Enforce>(mode->choice(kEnforceNames));
  if (const auto skips = body.find("skip_refused")) options.skips_refused = skips->flag();
  const EventRegistry::Imported imported = call.services.events.import_document(
      call.actor, body.at("document").text(), options, call.change_options());
  const auto texts = [](const auto& all) { return Json::Array(all.begin(), all.end()); };
  return json_answer(Json::Object{{"dry_run", call.change_options().is_dry_run},
                                  {"added", texts(imported.difference.added)},
                                  {"changed", texts(imported.difference.changed)},
                                  {"unchanged", imported.unchanged},
                                  {"notes", texts(imported.warnings)}});
}

}  // namespace

std::vector<ApiRoute> event_routes() {
  constexpr std::string_view kEvent = "/v1/events/{name}";
  // clang-format off
  return {
      {"GET", "/v1/events", Role::read, scope::kHere, "The events, or those that a search finds",
       list_events, "Event[]", {"q"}},
      {"GET", kEvent, Role::read, scope::kHere, "One event, its traffic and its versions",
       get_event, "Event"},
      {"PUT", kEvent, Role::admin, scope::kRules, "Create or replace an event", put_event, "Event",
       {"force"}, "NewEvent", 4 * kLargestEvent},
      {"DELETE", kEvent, Role::admin, scope::kRules, "Delete an event", delete_event},
      {"GET", "/v1/violations", Role::read, scope::kHere,
       "Recent messages that broke an event, the newest first", list_violations, "Violation[]",
       {"event"}},
      {"GET", "/v1/asyncapi", Role::read, scope::kHere, "Export the catalog as AsyncAPI 3.0",
       get_asyncapi, "AsyncApi"},
      {"POST", "/v1/asyncapi", Role::admin, scope::kRules,
       "Import the channels of AsyncAPI 2 or 3, all at once", post_asyncapi, "Imported",
       {"dry_run", "force"}, "ImportRequest", 256 * kMiB},
  };
  // clang-format on
}

}  // namespace switchyard
