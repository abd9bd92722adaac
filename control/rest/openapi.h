// The API's description of itself, in OpenAPI 3.1. Any thread.
#pragma once

#include "control/rest/route.h"

namespace switchyard {

Json describe_api(const std::vector<ApiRoute>& routes, const std::string& version);

}  // namespace switchyard
