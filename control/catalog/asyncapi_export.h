// The catalog as a document of AsyncAPI 3.0. Any thread.
#pragma once

#include "control/catalog/snapshot.h"

namespace switchyard {

// `version` is for the document's info.
Json export_asyncapi(const EventSnapshot& snapshot, const std::string& version);

}  // namespace switchyard
