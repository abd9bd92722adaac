#include "control/catalog/asyncapi_export.h"

#include <algorithm>

#include "control/catalog/asyncapi_document.h"
#include "control/catalog/portable_schema.h"
#include "control/catalog/subschemas.h"

namespace switchyard {
namespace {

Json reference_to(const std::string& place) { return Json::Object{{"$ref", place}}; }

// A parameter has only an enum, and that must allow the sentinel too.
Json describe_parameter(catalog::ValueSpace space) {
  Json::Object parameter;
  if (!space.values.empty()) {
    Json::Array values(space.values.begin(), space.values.end());
    const bool lists_the_sentinel =
        std::find(space.values.begin(), space.values.end(), space.null) != space.values.end();
    if (space.null && !lists_the_sentinel) values.emplace_back(*space.null);
    parameter.push_back({"enum", std::move(values)});
    if (!lists_the_sentinel) space.values.clear();
  }
  if (Json::Object rest = describe(space); !rest.empty())
    parameter.push_back({kOwnExtension, std::move(rest)});
  return parameter;
}

Json::Object describe_parameters(const EventDefinition& event) {
  Json::Object parameters;
  for (const std::string& variable : event.topic().variables()) {
    const auto found = event.levels.find(variable);
    parameters.push_back({variable, found != event.levels.end() ? describe_parameter(found->second)
                                                                : Json::Object()});
  }
  return parameters;
}

// An address cannot have a query.
std::string address_of(Bytes text) {
  std::string address;
  for (const char byte : text) address += byte == '?' ? "%3F" : std::string(1, byte);
  return address;
}

Json moved_to(const std::string& place, const Json& schema) {
  return rewrite_schema(Field(schema), [&](const Field&, const Json::Member& keyword, Json copy) {
    if (keyword.name == "$ref") copy = place + copy.as<std::string>()->substr(1);
    return copy;
  });
}

Json describe_channel(const EventDefinition& event, Json::Object& schemas) {
  const std::string address = address_of(event.topic().text());
  Json::Object own = {{"owner", event.owner}, {"enforce", event.enforce()}};
  if (address != event.topic().text()) own.push_back({"template", event.topic().text()});
  Json::Object message = {{"name", event.name}};
  if (!event.schema.empty()) {
    const std::string place = "#/components/schemas/" + event.name;
    const Json portable = portable_schema(Json::parse(event.schema));
    if (portable.dump() != event.schema) own.push_back({"schema", event.schema});
    schemas.push_back({event.name, moved_to(place, portable)});
    message.push_back({"contentType", "application/json"});
    message.push_back({"payload", reference_to(place)});
  }
  Json::Object channel = {{"address", address}};
  if (!event.description.empty()) channel.push_back({"description", event.description});
  if (Json::Object parameters = describe_parameters(event); !parameters.empty())
    channel.push_back({"parameters", std::move(parameters)});
  channel.push_back({"messages", Json::Object{{event.name, std::move(message)}}});
  channel.push_back({kOwnExtension, std::move(own)});
  return channel;
}

}  // namespace

// The application that it describes is the broker, which sends each event to its subscribers.
Json export_asyncapi(const EventSnapshot& snapshot, const std::string& version) {
  Json::Object channels;
  Json::Object operations;
  Json::Object schemas;
  for (const auto& entry : snapshot.entries) {
    const std::string& name = entry.second->name;
    channels.push_back({name, describe_channel(*entry.second, schemas)});
    operations.push_back(
        {name, Json::Object{{"action", "send"}, {"channel", reference_to("#/channels/" + name)}}});
  }
  Json::Object components;
  components.push_back({"schemas", std::move(schemas)});
  Json::Object document = {
      {"asyncapi", "3.0.0"},
      {"info", Json::Object{{"title", "Switchyard event catalog"}, {"version", version}}}};
  document.push_back({"channels", std::move(channels)});
  document.push_back({"operations", std::move(operations)});
  document.push_back({"components", std::move(components)});
  return document;
}

}  // namespace switchyard
