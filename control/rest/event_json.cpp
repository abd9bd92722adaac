#include "control/rest/event_json.h"

#include "control/catalog/usage.h"
#include "control/catalog/versions.h"
#include "control/rest/messages.h"

namespace switchyard {
namespace {

class EventFigures {
 public:
  EventFigures(const Call& call, const EventSnapshot& snapshot,
               const std::vector<const EventSnapshot::Entry*>& events)
      : audiences_(events) {
    CatalogAdmin shards = call.services.broker.catalog_admin();
    counts_ = from_shards(shards.counts());
    if (shards.is_sampling()) rates_ = rates_of_events(snapshot, from_shards(shards.samples()));
    for (const auto& [filter, count] : from_shards(call.mqtt_admin().filters(audiences_.words())))
      audiences_.add_subscriptions(filter, count);
    const auto streams = call.snapshot();
    for (const auto& stream : streams->directory.streams)
      audiences_.add_reader(stream.second->topics.keys());
    const auto views = call.services.views.snapshot();
    for (const auto& view : views->directory) audiences_.add_reader(view.second->keys());
  }

  Json::Object describe(const EventSnapshot::Entry& event) {
    Json::Object object = event.fields();
    object.insert(object.begin(), {"name", event.name});
    const catalog::Counts& counts = counts_[event.id];
    object.insert(object.end(), {{"root", event.root()},
                                 {"version", version(event)},
                                 {"traffic", Json::Object{{"rate", rate(event)},
                                                          {"checked", counts.checked},
                                                          {"bad_topics", counts.bad_topics},
                                                          {"bad_payloads", counts.bad_payloads},
                                                          {"rejected", counts.rejected}}},
                                 {"subscribers", audiences_.of(event)}});
    return object;
  }

  Json describe_as_version(const EventSnapshot::Entry& event) {
    return Json::Object{{"name", event.name},
                        {"version", version(event)},
                        {"template", event.topic().text()},
                        {"enforce", event.enforce()},
                        {"rate", rate(event)},
                        {"subscribers", audiences_.of(event)}};
  }

 private:
  static Json version(const EventDefinition& event) {
    const Bytes level = version_of(event.root());
    return level.empty() ? Json() : Json(level);
  }
  Json rate(const EventSnapshot::Entry& event) {
    return rates_ ? describe_rate((*rates_)[event.id]) : Json();
  }

  Audiences audiences_;
  std::map<catalog::EventId, catalog::Counts> counts_;
  std::optional<std::map<catalog::EventId, double>> rates_;
};

}  // namespace

Json::Array describe_with_figures(const Call& call, const EventSnapshot& snapshot,
                                  const std::vector<const EventSnapshot::Entry*>& events) {
  Json::Array items;
  if (events.empty()) return items;
  EventFigures figures(call, snapshot, events);
  for (const EventSnapshot::Entry* const event : events)
    items.emplace_back(figures.describe(*event));
  return items;
}

HttpAnswer event_answer(const Call& call, const EventSnapshot& snapshot, Bytes name,
                        Status status) {
  const EventSnapshot::Entry& event = snapshot.at(name);
  const std::vector<const EventSnapshot::Entry*> family = family_of(event, snapshot);
  EventFigures figures(call, snapshot, family);
  Json::Array versions;
  for (const EventSnapshot::Entry* const each : family)
    versions.push_back(figures.describe_as_version(*each));
  Json::Object object = figures.describe(event);
  object.push_back({"versions", std::move(versions)});
  return json_answer(std::move(object), status);
}

}  // namespace switchyard
