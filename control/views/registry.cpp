#include "control/views/registry.h"

namespace switchyard {
namespace {

constexpr std::string_view kViewKind = "view";
constexpr const char* kLastIdFact = "last_view_id";

void restore_views(std::size_t readers, ViewSnapshot& snapshot, StoredEntries& entries) {
  for (const Store::Write& write : entries.writes) {
    if (write.kind == kViewKind) snapshot.erase(write.name);
  }
  entries.read(stored::kFact, [&](const std::string& name, const Field& value) {
    if (name == kLastIdFact)
      snapshot.last_id = value.whole_number(std::numeric_limits<views::ViewId>::max());
  });
  entries.read(kViewKind, [&](const std::string& name, const Field& entry) {
    const auto id = static_cast<views::ViewId>(entry.at("id").number(1, snapshot.last_id));
    if (snapshot.directory.contains(id)) entry.at("id").refuse("another has it too");
    snapshot.put(read_view(name, entry.at("definition"), readers), id);
  });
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

Result<> ViewRegistry::load() { return load_with(std::bind_front(restore_views, shards_)); }

void ViewRegistry::follow(std::span<const Store::Write> writes) {
  if (touches(writes, {kViewKind})) follow_with(writes, std::bind_front(restore_views, shards_));
}

ViewRegistry::Outcome ViewRegistry::set(const std::string& actor, const std::string& name,
                                        const Field& body) {
  ViewDefinition view = read_view(name, body, shards_);
  return change({.actor = actor, .action = "view.set", .subject = name},
                [&](ViewRevision& revision) { revision.set(std::move(view)); });
}

void ViewRegistry::remove(const std::string& actor, const std::string& name) {
  change({.actor = actor, .action = "view.delete", .subject = name},
         [&](ViewRevision& revision) { revision.remove(name); });
}

// The views are installed last, so that the document's own streams and profiles apply to what they
// publish, and no stream is fenced meanwhile.
ViewRegistry::Applied ViewRegistry::apply(Transaction& transaction, const Json& document,
                                          StreamRegistry& streams, AccessRegistry& rules) {
  Outcome views{.snapshot = snapshot()};
  if (auto given = read_views(document, shards_))
    views = stage(transaction, [&](ViewRevision& next) { next.replace_all(std::move(*given)); });
  return {streams.apply(transaction, document, rules), std::move(views)};
}

}  // namespace switchyard
