#include "control/views/registry.h"

#include "control/views/stored.h"

namespace switchyard {

Result<> ViewRegistry::load() { return start_from(read_view_book(store(), shards_)); }

void ViewRegistry::follow(std::span<const Store::Write> writes) {
  if (touches(writes, {kViewKind}))
    follow_with([&](ViewBook& book) { follow_writes(book, writes, shards_); });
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
ViewRegistry::Applied ViewRegistry::apply(const std::string& actor, const Json& document,
                                          StreamRegistry& streams, Registry& rules, bool is_dry_run,
                                          const Registry::Commit& commit) {
  std::optional<std::vector<ViewDefinition>> given = read_views(document, shards_);
  if (!given) return {streams.apply(actor, document, rules, is_dry_run, commit), {{}, book()}};
  StreamRegistry::Applied others;
  Outcome views = change_with(
      [&](ViewRevision& revision) { revision.replace_all(std::move(*given)); }, is_dry_run, commit,
      [&](const Registry::Commit& together) {
        others = streams.apply(actor, document, rules, is_dry_run, together);
      });
  return {std::move(others), std::move(views)};
}

}  // namespace switchyard
