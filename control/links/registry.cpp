#include "control/links/registry.h"

#include "control/common/encodings.h"

namespace switchyard::links {
namespace {

std::string entry_of(const Link& link) {
  return Json(Json::Object{{"id", link.id}, {"definition", link.stored_fields()}}).dump();
}

// A link that is as it was keeps its address, and so its connection.
void take_entry(LinkSnapshot& snapshot, const std::string& name, const Field& entry) {
  Link link = read_link(name, entry.at("definition"), nullptr);
  link.id = entry.at("id").number(1, INT64_MAX);
  std::shared_ptr<const Link>& kept = snapshot.links[name];
  if (kept == nullptr || entry_of(*kept) != entry_of(link))
    kept = std::make_shared<const Link>(std::move(link));
}

}  // namespace

Result<> LinkRegistry::load() {
  const auto lock = hold();
  LinkSnapshot loaded{.is_active = snapshot()->is_active};
  Result<> read = read_entries(store_, kKind, [&](const std::string& name, const Field& entry) {
    take_entry(loaded, name, entry);
  });
  if (read) put_in_force(std::move(loaded));
  return read;
}

void LinkRegistry::install_with(OnChange on_change) {
  const auto lock = hold();
  if (on_change) on_change(snapshot());
  install_ = [on_change = std::move(on_change)](const Pointer& next) {
    if (on_change) on_change(next);
    return Result<>();
  };
}

void LinkRegistry::put_in_force(LinkSnapshot changed) {
  static_cast<void>(activate(std::make_shared<const LinkSnapshot>(std::move(changed))));
}

LinkRegistry::Outcome LinkRegistry::set(const std::string& actor, const std::string& name,
                                        const Field& body) {
  std::shared_ptr<const Link> before;
  const auto edit = [&](LinkRevision& revision) {
    std::shared_ptr<const Link>& place = revision.next->links[name];
    before = place;
    Link link = read_link(name, body, before.get());
    check_count(revision.next->links.size(), kMostLinks, "links");
    link.id = before != nullptr && before->mode == link.mode ? before->id : random_id();
    const std::string entry = entry_of(link);
    if (before != nullptr && entry_of(*before) == entry) return;
    revision.writes = {{stored::kFact, stored::kHasChanged, "true"}, {kKind, name, entry}};
    revision.detail = (before != nullptr ? "changed, to " : "added, to ") + link.url;
    place = std::make_shared<const Link>(std::move(link));
  };
  const Pointer after =
      change({.actor = actor, .action = "link.set", .subject = name}, edit).snapshot;
  return {after->links.at(name), before == nullptr};
}

void LinkRegistry::remove(const std::string& actor, const std::string& name) {
  change({.actor = actor, .action = "link.delete", .subject = name}, [&](LinkRevision& revision) {
    if (revision.next->links.erase(name) == 0) throw no_such("link", name);
    revision.writes = {{kKind, name, std::nullopt}};
  });
}

Result<> LinkRegistry::follow(std::span<const Store::Write> writes) {
  const auto lock = hold();
  LinkSnapshot changed = *snapshot();
  for (const Store::Write& write : writes) {
    if (write.kind != kKind) continue;
    if (!write.value) {
      changed.links.erase(write.name);
      continue;
    }
    try {
      take_entry(changed, write.name, Field(Json::parse(*write.value)));
    } catch (const Refusal& refusal) {
      return Error{"the link " + in_quotes(write.name) + ": " + refusal.what()};
    }
  }
  if (changed.links != snapshot()->links) put_in_force(std::move(changed));
  return {};
}

void LinkRegistry::set_active(bool is_active) {
  const auto lock = hold();
  if (snapshot()->is_active != is_active) put_in_force({snapshot()->links, is_active});
}

}  // namespace switchyard::links
