// The routes for all of the rules as one document.
#include <set>

#include "control/rest/route.h"

namespace switchyard {
namespace {

HttpAnswer export_config(const Call& call) {
  const auto rules = call.services.registry.snapshot();
  Json::Object document = describe_rules(rules->profiles, rules->acl_snapshot->users);
  for (Json::Member& section : describe_streams(*call.snapshot()))
    document.push_back(std::move(section));
  // Even when it is empty, since a document without it leaves that section alone.
  document.push_back({"views", describe_views(*call.services.views.snapshot())});
  document.push_back({"events", describe_events(*call.services.events.snapshot())});
  return json_answer(std::move(document));
}

Json::Object describe_names(const ChangedNames& names) {
  return {{"added", Json::Array(names.added.begin(), names.added.end())},
          {"changed", Json::Array(names.changed.begin(), names.changed.end())},
          {"removed", Json::Array(names.removed.begin(), names.removed.end())}};
}

// What the broker has in a section and the document leaves out, which applying does not delete.
Json::Array kept_in(const char* section, const Json& has, const Json& document) {
  Json::Array kept;
  const std::optional<Field> present = Field(has).find(section);
  if (!present) return kept;
  std::set<Bytes> named;
  if (const auto given = Field(document).find(section)) {
    for (const Json::Member& member : given->members()) named.insert(member.name);
  }
  for (const Json::Member& member : present->members()) {
    if (!named.contains(member.name)) kept.emplace_back(member.name);
  }
  return kept;
}

void add_section(Json::Object& answer, const char* section, const ChangedNames& names,
                 Json::Array kept) {
  if (names.empty() && kept.empty()) return;
  Json::Object part = describe_names(names);
  part.push_back({"kept", std::move(kept)});
  answer.push_back({section, std::move(part)});
}

HttpAnswer apply_config(const Call& call) {
  const Services& services = call.services;
  const EventRegistry::Applied applied =
      services.events.apply(call.actor, call.body, services.views, services.streams,
                            services.registry, call.change_options());
  const AccessDifference& rules = applied.rules;
  const StreamRegistry::Outcome& streams = applied.streams;
  Json::Object answer = {
      {"dry_run", call.change_options().is_dry_run},
      {"differs", !rules.empty() || !streams.difference.empty() ||
                      !applied.views.difference.empty() || !applied.events.difference.empty()},
      {"profiles", describe_names(rules.profiles)},
      {"users", describe_names(rules.users)}};
  const Json has = describe_streams(*streams.snapshot);
  for (const auto& [section, names] :
       {std::pair("namespaces", &streams.difference.spaces),
        std::pair("streams", &streams.difference.streams),
        std::pair("subscriptions", &streams.difference.subscriptions)}) {
    add_section(answer, section, *names, kept_in(section, has, call.body));
  }
  // These two sections are replaced whole, so all is kept only when the document lacks them.
  Json::Array views;
  Json::Array events;
  if (!Field(call.body).find("views")) {
    for (const auto* const view : applied.views.snapshot->ranked()) views.emplace_back(view->name);
  }
  if (!Field(call.body).find("events")) {
    for (const auto& entry : applied.events.snapshot->entries) events.emplace_back(entry.first);
  }
  add_section(answer, "views", applied.views.difference, std::move(views));
  add_section(answer, "events", applied.events.difference, std::move(events));
  return json_answer(std::move(answer));
}

}  // namespace

std::vector<ApiRoute> config_routes() {
  // clang-format off
  return {
      {"GET", "/v1/config", Role::read, scope::kHere, "Export the rules, without secrets",
       export_config, "Rules"},
      {"PUT", "/v1/config", Role::admin, scope::kRules,
       "Replace the sections that are given, and set the streams that are named, at once",
       apply_config, "Difference", {"dry_run", "force"}, "Rules", 256 * kMiB},
  };
  // clang-format on
}

}  // namespace switchyard
