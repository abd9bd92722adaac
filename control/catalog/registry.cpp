#include "control/catalog/registry.h"

#include "control/common/encodings.h"

namespace switchyard {
namespace {

constexpr std::string_view kEventKind = "event";

// Nothing on the disk refers to an event's id, so each start gives new ones. An event that another
// node replaces keeps its id, and so its counters.
void restore_events(std::size_t readers, EventSnapshot& snapshot, StoredEntries& entries) {
  std::map<std::string, catalog::EventId> ids;
  for (const Store::Write& write : entries.writes) {
    if (write.kind != kEventKind || !snapshot.entries.contains(write.name)) continue;
    ids[write.name] = snapshot.at(write.name).id;
    snapshot.erase(write.name);
  }
  entries.read(kEventKind, [&](const std::string& name, const Field& entry) {
    snapshot.put(read_event(name, entry.at("definition"), readers),
                 ids.contains(name) ? ids[name] : ++snapshot.last_id);
  });
}

}  // namespace

std::vector<Store::Write> writes_of(const EventRevision& revision) {
  std::vector<Store::Write> writes = {{stored::kFact, stored::kHasChanged, "true"}};
  revision.difference().write_into(writes, kEventKind, [&](const std::string& name) {
    return Json::Object{{"definition", revision.so_far().at(name).fields()}};
  });
  return writes;
}

Result<> EventRegistry::load() { return load_with(std::bind_front(restore_events, shards_)); }

void EventRegistry::follow(std::span<const Store::Write> writes) {
  if (touches(writes, {kEventKind})) follow_with(writes, std::bind_front(restore_events, shards_));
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
                                                       ChangeOptions change_options) {
  AsyncApiDocument document(text);
  Imported imported;
  const auto edit = [&](EventRevision& revision) {
    auto [events, warnings] = import_asyncapi(document, revision.so_far(), options, shards_);
    imported = {.unchanged = events.size(), .warnings = std::move(warnings)};
    revision.set(std::move(events), change_options.on_break);
  };
  imported.difference =
      change({.actor = actor, .action = "catalog.import"}, edit, change_options.is_dry_run)
          .difference;
  imported.unchanged -= imported.difference.added.size() + imported.difference.changed.size();
  return imported;
}

EventRegistry::Applied EventRegistry::apply(const std::string& actor, const Json& document,
                                            ViewRegistry& views, StreamRegistry& streams,
                                            AccessRegistry& rules, ChangeOptions change_options) {
  Transaction transaction(store_, {.actor = actor, .action = "config.apply"},
                          change_options.is_dry_run);
  Outcome events{.snapshot = snapshot()};
  if (auto given = read_events(document, shards_)) {
    events = stage(transaction, [&](EventRevision& revision) {
      revision.replace_all(std::move(*given), change_options.on_break);
    });
  }
  Applied applied{views.apply(transaction, document, streams, rules), std::move(events)};
  transaction.commit();
  return applied;
}

}  // namespace switchyard
