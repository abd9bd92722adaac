// The API's description of itself, in OpenAPI 3.1. Any thread.
#pragma once

#include "control/rest/route.h"

namespace switchyard {

Json describe_api(const std::vector<ApiRoute>& routes, const std::string& version);

// The JSON of the schemas and the query parameters that routes name.
std::string_view openapi_components();
// More of both.
std::string_view openapi_traffic_components();
std::string_view openapi_stream_components();
std::string_view openapi_view_components();
std::string_view openapi_link_components();
std::string_view openapi_node_components();
std::string_view openapi_event_components();
std::string_view openapi_discovery_components();

}  // namespace switchyard
