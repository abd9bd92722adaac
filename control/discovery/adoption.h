// What the samples say about a template that is to become an event. Any thread.
#pragma once

#include <span>

#include "dataplane/catalog/reports.h"

namespace switchyard::discovery {

// Whether the topic has the template's literals and depth. A variable takes any level.
bool has_shape(Bytes topic, Bytes text);

struct Evidence {
  std::size_t topics = 0;  // That have the template's shape.
  // Only what all of many values have in common: a type or a pattern. Never an enum, since traffic
  // cannot show that a list is complete.
  catalog::ValueSpaces spaces;
};

Evidence weigh(Bytes text, std::span<const catalog::SampledTopic> samples);

}  // namespace switchyard::discovery
