// What the demo's broker is given before its fleet connects. It all goes through the REST API.
#pragma once

#include "control/remote/connection.h"

namespace switchyard::demo {

// Profiles, users who all have `password`, a stream with its subscriptions, a view and the catalog.
Result<> provision(remote::Connection& admin, const std::string& password);

}  // namespace switchyard::demo
