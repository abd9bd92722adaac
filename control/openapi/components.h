// The JSON of the OpenAPI components: the schemas and query parameters that routes name. Any
// thread.
#pragma once

#include <string_view>

namespace switchyard {

std::string_view openapi_components();
std::string_view openapi_traffic_components();
std::string_view openapi_stream_components();
std::string_view openapi_view_components();
std::string_view openapi_link_components();
std::string_view openapi_node_components();
std::string_view openapi_event_components();
std::string_view openapi_discovery_components();

}  // namespace switchyard
