#include "control/views/registry.h"

namespace switchyard {

Result<> ViewRegistry::load() { return start_from(read_view_snapshot(store_, shards_)); }

void ViewRegistry::follow(std::span<const Store::Write> writes) {
  if (touches(writes, {kViewKind}))
    follow_with([&](ViewSnapshot& snapshot) { follow_writes(snapshot, writes, shards_); });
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
