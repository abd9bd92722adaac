// YAML 1.2, read into the same values as JSON. Any thread but a shard's.
#pragma once

#include "control/common/json.h"
#include "dataplane/base/bytes.h"

namespace switchyard {

inline constexpr std::size_t kLargestYaml = 8 * kMiB;
// What its aliases may make of it. Each value counts as 32 bytes, besides its text.
inline constexpr std::size_t kLargestExpandedYaml = 64 * kMiB;

// A text that starts with { is JSON. Throws a Refusal that gives the line and the column.
Json parse_yaml_or_json(Bytes text);

}  // namespace switchyard
