// Events, as JSON. Reading compiles them, and throws a Refusal. Any thread but a shard's.
#pragma once

#include <array>

#include "control/common/field.h"
#include "dataplane/catalog/directory.h"

namespace switchyard {

inline constexpr std::size_t kMostEvents = 10'000;
inline constexpr std::size_t kLargestEvent = kMiB;  // As JSON without spaces, like the next.
inline constexpr std::size_t kLargestCatalog = 32 * kMiB;
// Less than JSON's own, so that a document of rules or of AsyncAPI can hold any schema.
inline constexpr std::size_t kDeepestSchema = 100;

// In the order of their enumerations.
inline constexpr std::array<Bytes, 3> kEnforceNames = {"off", "warn", "reject"};
inline constexpr std::array<Bytes, 3> kLevelTypeNames = {"string", "integer", "number"};

struct EventDefinition {
  std::string name;
  std::string description;
  std::string owner;
  catalog::ValueSpaces levels;
  std::string schema;  // JSON, or empty.
  std::shared_ptr<const catalog::Event> compiled;
  std::size_t bytes = 0;
  std::string words;  // What a search looks through.
  // Where its document had it, for a refusal that comes later. Empty when it was the whole.
  std::string place;

  const catalog::Template& topic() const { return compiled->topic; }
  Bytes root() const { return topic().root(); }
  Bytes enforce() const { return kEnforceNames.at(static_cast<std::size_t>(compiled->enforce)); }
  // Without the name.
  Json::Object fields() const;
  // The order of an object's members means nothing.
  bool says_the_same_as(const EventDefinition& other) const;
};

// A valid name that looks like some text, such as a root. It leaves room for a number behind it.
std::string name_from(Bytes text);

Json::Object describe(const catalog::ValueSpace& space);

// It takes back what a GET gave, and passes over the figures in it. `readers` is the number of
// shards.
EventDefinition read_event(const std::string& name, const Field& body, std::size_t readers);
// Those of a document of rules. Nothing when it has no such section.
std::optional<std::vector<EventDefinition>> read_events(const Json& rules, std::size_t readers);
// Of all events together.
void check_catalog_size(std::size_t bytes);

}  // namespace switchyard
