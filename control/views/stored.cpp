#include "control/views/stored.h"

#include <limits>

namespace switchyard {
namespace {

constexpr const char* kLastIdFact = "last_view_id";

// In the order in which they must be read.
std::array<std::pair<std::string_view, EntryReader>, 2> readers_of_views(ViewSnapshot& snapshot,
                                                                         std::size_t readers) {
  const auto take_fact = [&snapshot](const std::string& name, const Field& value) {
    if (name == kLastIdFact)
      snapshot.last_id = value.whole_number(std::numeric_limits<views::ViewId>::max());
  };
  const auto take_view = [&snapshot, readers](const std::string& name, const Field& entry) {
    const auto id = static_cast<views::ViewId>(entry.at("id").number(1, snapshot.last_id));
    if (snapshot.directory.contains(id)) entry.at("id").refuse("another has it too");
    snapshot.put(read_view(name, entry.at("definition"), readers), id);
  };
  return {{{stored::kFact, take_fact}, {kViewKind, take_view}}};
}

}  // namespace

std::vector<Store::Write> writes_of(const ViewRevision& revision) {
  const std::shared_ptr<const ViewSnapshot> snapshot = revision.snapshot();
  std::vector<Store::Write> writes = {
      {stored::kFact, stored::kHasChanged, "true"},
      {stored::kFact, kLastIdFact, std::to_string(snapshot->last_id)}};
  revision.difference().write_into(writes, kViewKind, [&](const std::string& name) {
    const ViewSnapshot::Entry& view = snapshot->at(name);
    return Json::Object{{"id", view.id}, {"definition", view.fields()}};
  });
  return writes;
}

Result<std::shared_ptr<const ViewSnapshot>> read_view_snapshot(Store& store, std::size_t readers) {
  const auto snapshot = std::make_shared<ViewSnapshot>();
  for (const auto& [kind, take] : readers_of_views(*snapshot, readers)) {
    if (Result<> read = read_entries(store, kind, take); !read) return read.error();
  }
  return std::shared_ptr<const ViewSnapshot>(snapshot);
}

void follow_writes(ViewSnapshot& snapshot, std::span<const Store::Write> writes,
                   std::size_t readers) {
  for (const Store::Write& write : writes) {
    if (write.kind == kViewKind) snapshot.erase(write.name);
  }
  for (const auto& [kind, take] : readers_of_views(snapshot, readers))
    take_written(writes, kind, take);
}

}  // namespace switchyard
