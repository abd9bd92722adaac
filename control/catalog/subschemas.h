// Copies a JSON Schema, telling its keywords from the names of fields and from data. Any thread.
#pragma once

#include <functional>

#include "control/common/field.h"

namespace switchyard {

// For one keyword of a subschema: its new value, or nothing to leave it out. The subschemas in
// `copy` have been rewritten already.
using RewriteKeyword = std::function<std::optional<Json>(const Field& subschema,
                                                         const Json::Member& keyword, Json copy)>;

// For a subschema whose keywords have been rewritten: what takes its place.
using FinishSubschema = Json (*)(Json);

Json rewrite_schema(const Field& schema, const RewriteKeyword& rewrite,
                    FinishSubschema finish = nullptr);

// Whether a keyword holds an object whose keys are names, and whose values are schemas.
bool holds_named_schemas(std::string_view keyword);
// Whether what a keyword holds is no schema, whatever it looks like.
bool holds_data(std::string_view keyword);

}  // namespace switchyard
