// Makes openapi.json from the routes and the components that they name.

#include <fmt/core.h>

#include "control/common/text.h"
#include "control/openapi/components.h"
#include "control/rest/route.h"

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

}  // namespace

HttpAnswer get_openapi(const Call& call) {
  Json paths;
  for (const ApiRoute& route : all_routes())
    paths[route.path][lower_case(route.method)] = describe_operation(route);
  std::ranges::sort(*paths.as<Object>(), {}, &Json::Member::name);
  const Json bearer = Object{{"token", Json::Array()}};
  return json_answer(
      Object{{"openapi", "3.1.0"},
             {"info", Object{{"title", "Switchyard"}, {"version", call.services.broker.version()}}},
             {"security", Json::Array(1, bearer)},
             {"paths", std::move(paths)},
             {"components", openapi::components()}});
}

}  // namespace switchyard
