// The routes for lint, for the templates that live traffic follows, and for adopting one.

#include <algorithm>

#include "control/common/encodings.h"
#include "control/discovery/adoption.h"
#include "control/discovery/catalog_match.h"
#include "control/discovery/fold.h"
#include "control/lint/documents.h"
#include "control/rest/event_json.h"
#include "control/rest/messages.h"

namespace switchyard {
namespace {

constexpr std::size_t kMostLintedTopics = 10'000;

HttpAnswer lint_topics(const Call& call) {
  const lint::Request request = lint::read_request(Field(call.body), kMostLintedTopics);
  return json_answer(lint::report(lint::check(request.subjects, request.options)));
}

std::vector<catalog::SampledTopic> live_samples(const Call& call) {
  CatalogAdmin shards = call.services.broker.catalog_admin();
  if (!shards.is_sampling())
    throw Refusal(Status::conflict, "sampling is off: --discovery-topics is 0");
  return from_shards(shards.samples());
}

// Each is linted alone, so that its findings do not come and go with other traffic.
Json::Array findings_of(const discovery::Discovered& found) {
  lint::Subject subject{found.text};
  for (const discovery::Variable& variable : found.variables)
    subject.values.emplace(variable.name, variable.values);
  return lint::describe(lint::check(std::span(&subject, 1), {}));
}

Json describe_discovered(discovery::Discovered found, const EventSnapshot& snapshot) {
  const discovery::CatalogMatch in_catalog = discovery::match_catalog(found, snapshot);
  if (in_catalog.event) discovery::take_names(found, snapshot.at(*in_catalog.event).topic().text());
  const auto texts = [](const auto& all) { return Json::Array(all.begin(), all.end()); };
  Json::Array variables;
  for (const discovery::Variable& variable : found.variables) {
    variables.emplace_back(Json::Object{{"name", variable.name},
                                        {"values", variable.values},
                                        {"examples", texts(variable.examples)}});
  }
  return Json::Object{{"template", found.text},
                      {"filter", found.filter},
                      {"rate", describe_rate(found.rate)},
                      {"topics", found.topics},
                      {"last_seen", time_text(found.last_seen)},
                      {"examples", texts(found.examples)},
                      {"variables", std::move(variables)},
                      {"findings", findings_of(found)},
                      {"is_reference", found.is_reference},
                      {"event", in_catalog.event},
                      {"obstacle", in_catalog.obstacle},
                      {"suggested_name", in_catalog.suggested_name}};
}

HttpAnswer list_discovered(const Call& call) {
  const Slice slice = call.slice();
  const std::vector<discovery::Discovered> all = discovery::fold(live_samples(call));
  const auto snapshot = call.services.events.snapshot();
  // A topic is never empty, so neither is a filter.
  auto at = std::ranges::upper_bound(all, slice.cursor, {}, &discovery::Discovered::filter);
  Json::Array items;
  for (; at != all.end() && items.size() < slice.limit; ++at)
    items.push_back(describe_discovered(*at, *snapshot));
  return page_answer(std::move(items),
                     at != all.end() ? std::optional(std::prev(at)->filter) : std::nullopt);
}

HttpAnswer adopt_template(const Call& call) {
  const Field body(call.body);
  body.allow_only({"template", "name", "description", "owner", "enforce"});
  Json::Object event = body.members();
  std::erase_if(event, [](const Json::Member& member) { return member.name == "name"; });
  const std::string text = body.at("template").text();
  const Json bare = event;
  const EventDefinition draft = read_event("draft", Field(bare), 1);

  const discovery::Evidence evidence = discovery::weigh(text, live_samples(call));
  if (evidence.topics == 0) {
    throw Refusal(Status::conflict, "no topic that was sampled lately follows " + in_quotes(text),
                  "template");
  }
  Json::Object levels;
  for (const auto& [variable, space] : evidence.spaces)
    levels.push_back({variable, describe(space)});
  event.push_back({"levels", std::move(levels)});
  const std::optional<Field> given = body.find("name");
  const std::string name =
      given ? given->text() : discovery::free_name(draft.root(), *call.services.events.snapshot());
  const Json whole = std::move(event);
  return event_answer(call, *call.services.events.create(call.actor, name, Field(whole)).snapshot,
                      name);
}

}  // namespace

std::vector<ApiRoute> discovery_routes() {
  // clang-format off
  return {
      {"POST", "/v1/lint", Role::read, scope::kHere,
       "Check topics and templates against a convention", lint_topics, "Findings", {},
       "LintRequest", 4 * kMiB},
      {"GET", "/v1/discovery", Role::read, scope::kHere,
       "The templates that sampled traffic follows", list_discovered, "Discovered[]"},
      {"POST", "/v1/discovery:adopt", Role::admin, scope::kRules,
       "Make an event of a discovered template", adopt_template, "Event", {}, "Adoption"},
  };
  // clang-format on
}

}  // namespace switchyard
