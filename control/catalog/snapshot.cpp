#include "control/catalog/snapshot.h"

#include <fmt/core.h>

#include "control/common/encodings.h"

namespace switchyard {

const EventSnapshot::Entry* EventSnapshot::with_root(Bytes root) const {
  const auto found = roots.find(root);
  return found != roots.end() ? found->second : nullptr;
}

const EventSnapshot::Entry* EventSnapshot::owner_of(Bytes topic) const {
  for (std::size_t end = topic.size(); end != Bytes::npos; end = topic.rfind('/')) {
    topic = topic.substr(0, end);
    if (const Entry* const event = with_root(topic)) return event;
  }
  return nullptr;
}

void EventSnapshot::put(EventDefinition definition, catalog::EventId id) {
  if (const Entry* const other = with_root(definition.root())) {
    throw Refusal(Status::conflict,
                  fmt::format("the event {} has the root {} already, and a root has one template",
                              in_quotes(other->name), in_quotes(other->root())),
                  definition.place.empty() ? "template" : definition.place);
  }
  const auto entry = std::make_shared<const Entry>(Entry{std::move(definition), id});
  SWITCHYARD_ASSERT(!entries.contains(entry->name));
  entries.set(entry->name, entry);
  roots.set(entry->root(), entry.get());
  directory.emplace(id, entry->compiled);
  bytes += entry->bytes;
}

void EventSnapshot::erase(Bytes name) {
  const Entry& event = at(name);
  bytes -= event.bytes;
  directory.erase(event.id);
  roots.erase(event.root());
  entries.erase(name);
}

Json::Object describe_events(const EventSnapshot& snapshot) {
  Json::Object members;
  for (const auto& [name, event] : snapshot.entries)
    members.push_back({event->name, event->fields()});
  return members;
}

}  // namespace switchyard
