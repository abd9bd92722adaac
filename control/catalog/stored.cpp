#include "control/catalog/stored.h"

#include "control/rules/registry.h"

namespace switchyard {
namespace {

constexpr std::string_view kEventKind = "event";

}  // namespace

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

}  // namespace switchyard
