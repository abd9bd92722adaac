// AsyncAPI's schemas are draft-07, and its tools follow each $ref from the top of the whole
// document. Any thread.
#pragma once

#include "control/common/json.h"

namespace switchyard {

// A schema without whatever such a tool would refuse or misread. Most lose nothing.
Json portable_schema(const Json& schema);

}  // namespace switchyard
