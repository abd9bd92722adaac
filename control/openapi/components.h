// The OpenAPI components: the schemas and parameters that routes name. Any thread.
//
// They are written as JSON Schema with a few short forms, which `components` expands:
//
//   "integer", "string|null"   A type.
//   "Shard", "Shard[]"         A reference to a schema, and an array of those.
//   "integer: The most items"  Any of those, with a description.
//   {"fields": {...}}          An object that has no other properties.
//   "name!"                    A field or a query parameter that is required.
//   "{name}"                   A parameter in the path.
#pragma once

#include "control/common/json.h"

namespace switchyard::openapi {

Json components();

extern const char* const kCore;
extern const char* const kTraffic;
extern const char* const kStreams;
extern const char* const kViews;
extern const char* const kEvents;
extern const char* const kDiscovery;
extern const char* const kLinks;
extern const char* const kNodes;

}  // namespace switchyard::openapi
