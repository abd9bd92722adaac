#include "control/rest/openapi.h"

#include <fmt/core.h>

#include "control/openapi/components.h"

namespace switchyard {
namespace {

using Object = Json::Object;

Json reference(std::string_view section, std::string_view name) {
  return Object{{"$ref", fmt::format("#/components/{}/{}", section, name)}};
}

Json content(const char* type, const Json& schema) {
  return Object{{type, Object{{"schema", schema}}}};
}

Json schema_of_answer(const ApiRoute& route) {
  if (!route.is_list()) return reference("schemas", route.answer);
  const Json item = reference("schemas", route.answer.substr(0, route.answer.find('[')));
  return Object{{"type", "object"},
                {"required", Json::Array{"items", "next"}},
                {"additionalProperties", false},
                {"properties", Object{{"items", Object{{"type", "array"}, {"items", item}}},
                                      {"next", reference("schemas", "TextOrNull")}}}};
}

Json describe_answers(const ApiRoute& route) {
  Object answers;
  if (route.answer.empty()) {
    answers.push_back({"204", Object{{"description", "Done"}}});
  } else {
    const Json body = content("application/json", schema_of_answer(route));
    answers.push_back({"200", Object{{"description", "Done"}, {"content", body}}});
    if (route.method == "PUT" && route.path.ends_with('}'))
      answers.push_back({"201", Object{{"description", "Created"}, {"content", body}}});
  }
  const Json problem = content("application/problem+json", reference("schemas", "Problem"));
  answers.push_back({"default", Object{{"description", "Refused"}, {"content", problem}}});
  return answers;
}

Json describe_operation(const ApiRoute& route) {
  Json::Array parameters;
  for (const std::string& segment : parse_path(route.path)) {
    if (segment.starts_with('{'))
      parameters.push_back(reference("parameters", segment.substr(1, segment.size() - 2)));
  }
  for (const Bytes name : route.all_parameters())
    parameters.push_back(reference("parameters", name));
  Object operation = {{"summary", route.summary},
                      {"x-role", kRoleNames[static_cast<std::size_t>(route.needs)]},
                      {"parameters", std::move(parameters)},
                      {"responses", describe_answers(route)}};
  if (!route.body.empty()) {
    const Json body = content("application/json", reference("schemas", route.body));
    operation.push_back(
        {"requestBody",
         Object{{"required", true}, {"x-largest-bytes", route.largest_body}, {"content", body}}});
  }
  return operation;
}

void add_components(Object& sections, const Json& more) {
  for (Json::Member& section : sections) {
    const std::optional<Field> added = Field(more).find(section.name);
    if (!added) continue;
    Object members = Field(section.value).members();
    members.insert(members.end(), added->members().begin(), added->members().end());
    section.value = std::move(members);
  }
}

Json all_components() {
  Object sections = Field(Json::parse(openapi_components())).members();
  for (const Bytes more :
       {openapi_traffic_components(), openapi_stream_components(), openapi_view_components(),
        openapi_event_components(), openapi_discovery_components(), openapi_link_components(),
        openapi_node_components()})
    add_components(sections, Json::parse(more));
  return sections;
}

}  // namespace

Json describe_api(const std::vector<ApiRoute>& routes, const std::string& version) {
  std::map<Bytes, Object> by_path;
  for (const ApiRoute& route : routes) {
    std::string method(route.method);
    for (char& letter : method) letter = static_cast<char>(letter - 'A' + 'a');
    by_path[route.path].push_back({method, describe_operation(route)});
  }
  Object paths;
  for (auto& [path, operations] : by_path)
    paths.push_back({std::string(path), std::move(operations)});
  const Json bearer = Object{{"token", Json::Array()}};
  return Object{{"openapi", "3.1.0"},
                {"info", Object{{"title", "Switchyard"}, {"version", version}}},
                {"security", Json::Array(1, bearer)},
                {"paths", std::move(paths)},
                {"components", all_components()}};
}

}  // namespace switchyard
