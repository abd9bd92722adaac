#include "control/catalog/registry.h"

#include "control/catalog/stored.h"
#include "control/rules/encodings.h"

namespace switchyard {

Result<> EventRegistry::load() { return start_from(read_event_book(store(), shards_)); }

void EventRegistry::follow(std::span<const Store::Write> writes) {
  if (touches(writes, {kEventKind}))
    follow_with([&](EventBook& book) { follow_writes(book, writes, shards_); });
}

EventRegistry::Outcome EventRegistry::set(const std::string& actor, const std::string& name,
                                          const Field& body, OnBreak on_break) {
  const EventDefinition event = read_event(name, body, shards_);
  return change({.actor = actor, .action = "event.set", .subject = name},
                [&](EventRevision& revision) { revision.set({event}, on_break); });
}

EventRegistry::Outcome EventRegistry::create(const std::string& actor, const std::string& name,
                                             const Field& body) {
  const EventDefinition event = read_event(name, body, shards_);
  const auto edit = [&](EventRevision& revision) {
    if (revision.so_far().entries.contains(name))
      throw Refusal(Status::conflict, "there is an event " + in_quotes(name) + " already", "name");
    revision.set({event}, OnBreak::refuse);
  };
  return change({.actor = actor, .action = "event.set", .subject = name}, edit);
}

void EventRegistry::remove(const std::string& actor, const std::string& name) {
  change({.actor = actor, .action = "event.delete", .subject = name},
         [&](EventRevision& revision) { revision.remove(name); });
}

EventRegistry::Imported EventRegistry::import_document(const std::string& actor, Bytes text,
                                                       const ImportOptions& options,
                                                       Manner manner) {
  AsyncApiDocument document(text);
  Imported imported;
  const auto edit = [&](EventRevision& revision) {
    auto [events, notes] = import_asyncapi(document, revision.so_far(), options, shards_);
    imported = {.unchanged = events.size(), .notes = std::move(notes)};
    revision.set(std::move(events), manner.on_break);
  };
  imported.difference =
      change({.actor = actor, .action = "catalog.import"}, edit, manner.is_dry_run).difference;
  imported.unchanged -= imported.difference.added.size() + imported.difference.changed.size();
  return imported;
}

EventRegistry::Applied EventRegistry::apply(const std::string& actor, const Json& document,
                                            ViewRegistry& views, StreamRegistry& streams,
                                            Registry& rules, Manner manner) {
  ViewRegistry::Applied others;
  const auto apply_the_rest = [&](const Registry::Commit& together) {
    others = views.apply(actor, document, streams, rules, manner.is_dry_run, together);
  };
  Outcome events{.book = book()};
  if (std::optional<std::vector<EventDefinition>> given = read_events(document, shards_)) {
    events = change_with(
        [&](EventRevision& revision) { revision.replace_all(std::move(*given), manner.on_break); },
        manner.is_dry_run, {}, apply_the_rest);
  } else {
    apply_the_rest({});
  }
  return {std::move(others), std::move(events)};
}

}  // namespace switchyard
