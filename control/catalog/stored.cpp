#include "control/catalog/stored.h"

#include "control/rules/registry.h"

namespace switchyard {

std::vector<Store::Write> writes_of(const EventRevision& revision) {
  std::vector<Store::Write> writes = {{stored::kFact, stored::kHasChanged, "true"}};
  revision.difference().write_into(writes, kEventKind, [&](const std::string& name) {
    return Json::Object{{"definition", revision.so_far().at(name).fields()}};
  });
  return writes;
}

// Nothing on the disk refers to an event's id, so each start gives new ones.
Result<std::shared_ptr<const EventBook>> read_event_book(Store& store, std::size_t readers) {
  const auto book = std::make_shared<EventBook>();
  const Result<> read =
      read_entries(store, kEventKind, [&](const std::string& name, const Field& entry) {
        book->put(read_event(name, entry.at("definition"), readers), ++book->last_id);
      });
  if (!read) return read.error();
  return std::shared_ptr<const EventBook>(book);
}

// One that is replaced keeps its id, and so its counters.
void follow_writes(EventBook& book, std::span<const Store::Write> writes, std::size_t readers) {
  std::map<std::string, catalog::EventId> ids;
  for (const Store::Write& write : writes) {
    if (write.kind != kEventKind || !book.entries.contains(write.name)) continue;
    ids[write.name] = book.at(write.name).id;
    book.erase(write.name);
  }
  take_written(writes, kEventKind, [&](const std::string& name, const Field& entry) {
    book.put(read_event(name, entry.at("definition"), readers),
             ids.contains(name) ? ids[name] : ++book.last_id);
  });
}

}  // namespace switchyard
