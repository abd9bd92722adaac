#include "control/catalog/revision.h"

#include <fmt/core.h>

#include <set>

#include "control/catalog/versions.h"
#include "control/common/encodings.h"
#include "dataplane/catalog/schema/compatibility.h"

namespace switchyard {
namespace {

Refusal refusal_of_break(const EventDefinition& event, const catalog::Incompatibility& found) {
  Refusal refusal(
      Status::conflict,
      fmt::format(
          "{} would break the consumers of {}{}: {}. Add a version beside it, with the root "
          "{}, or force the change",
          event.schema.empty() ? "removing the schema" : "the new schema", in_quotes(event.root()),
          found.pointer.empty() ? "" : " at " + found.pointer, found.reason,
          in_quotes(next_version_of(event.root()))),
      event.place.empty() ? "schema" : event.place);
  refusal.pointer = found.pointer;
  return refusal;
}

}  // namespace

void EventRevision::set(std::vector<EventDefinition> events, OnBreak on_break) {
  std::vector<EventDefinition> changes;
  for (EventDefinition& event : events) {
    const auto found = snapshot_->entries.find(event.name);
    if (found == snapshot_->entries.end()) {
      difference_.added.push_back(event.name);
    } else if (found->second->says_the_same_as(event)) {
      continue;
    } else {
      difference_.changed.push_back(event.name);
      take_out(event.name);
    }
    changes.push_back(std::move(event));
  }
  for (EventDefinition& event : changes) put(std::move(event), on_break);
  check_count(snapshot_->entries.size(), kMostEvents, "events");
  check_catalog_size(snapshot_->bytes);
}

void EventRevision::replace_all(std::vector<EventDefinition> events, OnBreak on_break) {
  std::set<Bytes> unnamed;
  for (const auto& entry : snapshot_->entries) unnamed.insert(entry.first);
  for (const EventDefinition& event : events) unnamed.erase(event.name);
  for (const Bytes name : unnamed) remove(std::string(name));
  set(std::move(events), on_break);
}

void EventRevision::remove(const std::string& name) {
  take_out(name);
  difference_.removed.push_back(name);
}

void EventRevision::take_out(Bytes name) {
  const Bytes root = snapshot_->at(name).root();
  taken_out_.emplace(root, snapshot_->entries.at(name));
  snapshot_->erase(name);
}

// Consumers know a root and not a name. So an event that is renamed is held to the old schema, and
// one that moves to a new root is not.
void EventRevision::put(EventDefinition event, OnBreak on_break) {
  const auto found = taken_out_.find(event.root());
  const EventSnapshot::Entry* const before =
      found != taken_out_.end() ? found->second.get() : nullptr;
  if (before != nullptr && before->schema != event.schema) {
    if (const auto broken = catalog::first_incompatibility(before->compiled->schema.get(),
                                                           event.compiled->schema.get())) {
      if (on_break == OnBreak::refuse) throw refusal_of_break(event, *broken);
      ++forced_;
    }
  }
  const bool keeps_its_id = before != nullptr && before->name == event.name;
  snapshot_->put(std::move(event), keeps_its_id ? before->id : ++snapshot_->last_id);
}

std::vector<std::string> EventRevision::summary() const {
  std::vector<std::string> parts;
  difference_.count_into(parts, "event");
  if (forced_ != 0)
    parts.push_back(fmt::format("forced {} breaking schema{}", forced_, forced_ > 1 ? "s" : ""));
  return parts;
}

}  // namespace switchyard
