#include "control/catalog/stored.h"

namespace switchyard {

std::vector<Store::Write> writes_of(const EventRevision& revision) {
  std::vector<Store::Write> writes = {{stored::kFact, stored::kHasChanged, "true"}};
  revision.difference().write_into(writes, kEventKind, [&](const std::string& name) {
    return Json::Object{{"definition", revision.so_far().at(name).fields()}};
  });
  return writes;
}

// Nothing on the disk refers to an event's id, so each start gives new ones.
Result<std::shared_ptr<const EventSnapshot>> read_event_snapshot(Store& store,
                                                                 std::size_t readers) {
  const auto snapshot = std::make_shared<EventSnapshot>();
  const Result<> read =
      read_entries(store, kEventKind, [&](const std::string& name, const Field& entry) {
        snapshot->put(read_event(name, entry.at("definition"), readers), ++snapshot->last_id);
      });
  if (!read) return read.error();
  return std::shared_ptr<const EventSnapshot>(snapshot);
}

// One that is replaced keeps its id, and so its counters.
void follow_writes(EventSnapshot& snapshot, std::span<const Store::Write> writes,
                   std::size_t readers) {
  std::map<std::string, catalog::EventId> ids;
  for (const Store::Write& write : writes) {
    if (write.kind != kEventKind || !snapshot.entries.contains(write.name)) continue;
    ids[write.name] = snapshot.at(write.name).id;
    snapshot.erase(write.name);
  }
  take_written(writes, kEventKind, [&](const std::string& name, const Field& entry) {
    snapshot.put(read_event(name, entry.at("definition"), readers),
                 ids.contains(name) ? ids[name] : ++snapshot.last_id);
  });
}

}  // namespace switchyard
