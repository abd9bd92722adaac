#include "control/links/registry.h"

#include "control/rules/encodings.h"
#include "control/rules/registry.h"

namespace switchyard::links {
namespace {

std::string entry_of(const Link& link) {
  return Json(Json::Object{{"id", link.id}, {"definition", link.stored_fields()}}).dump();
}

// A link that is as it was keeps its address, and so its connection.
void take_entry(LinkBook& book, const std::string& name, const Field& entry) {
  Link link = read_link(name, entry.at("definition"), nullptr);
  link.id = entry.at("id").number(1, INT64_MAX);
  std::shared_ptr<const Link>& kept = book.links[name];
  if (kept == nullptr || entry_of(*kept) != entry_of(link))
    kept = std::make_shared<const Link>(std::move(link));
}

}  // namespace

Result<> LinkRegistry::load() {
  const auto turn = book_.hold();
  LinkBook loaded{.is_active = book()->is_active};
  Result<> read = read_entries(store_, kKind, [&](const std::string& name, const Field& entry) {
    take_entry(loaded, name, entry);
  });
  if (read) put_in_force(std::move(loaded));
  return read;
}

void LinkRegistry::install_with(Install install) {
  const auto turn = book_.hold();
  install_ = std::move(install);
  if (install_) install_(book());
}

void LinkRegistry::put_in_force(LinkBook changed) {
  book_.set(std::make_shared<const LinkBook>(std::move(changed)));
  if (install_) install_(book());
}

LinkRegistry::Outcome LinkRegistry::set(const std::string& actor, const std::string& name,
                                        const Field& body) {
  const auto turn = book_.begin_change();
  LinkBook changed = *book();
  std::shared_ptr<const Link>& place = changed.links[name];
  const std::shared_ptr<const Link> before = place;
  Link link = read_link(name, body, before.get());
  check_count(changed.links.size(), kMostLinks, "links");
  link.id = before != nullptr && before->mode == link.mode ? before->id : random_id();
  const std::string entry = entry_of(link);
  if (before != nullptr && entry_of(*before) == entry) return {before};

  const Store::Write writes[] = {{stored::kFact, stored::kHasChanged, "true"},
                                 {kKind, name, entry}};
  const std::string detail = (before != nullptr ? "changed, to " : "added, to ") + link.url;
  or_refuse(store_.commit(
                writes, {.actor = actor, .action = "link.set", .subject = name, .detail = detail}),
            Status::failed);
  Outcome outcome{std::make_shared<const Link>(std::move(link)), before == nullptr};
  place = outcome.link;
  put_in_force(std::move(changed));
  return outcome;
}

void LinkRegistry::remove(const std::string& actor, const std::string& name) {
  const auto turn = book_.begin_change();
  LinkBook changed = *book();
  if (changed.links.erase(name) == 0)
    throw Refusal(Status::not_found, "there is no link " + in_quotes(name));
  const Store::Write writes[] = {{kKind, name, std::nullopt}};
  or_refuse(store_.commit(writes, {.actor = actor, .action = "link.delete", .subject = name}),
            Status::failed);
  put_in_force(std::move(changed));
}

Result<> LinkRegistry::follow(std::span<const Store::Write> writes) {
  const auto turn = book_.hold();
  LinkBook changed = *book();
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
  if (changed.links != book()->links) put_in_force(std::move(changed));
  return {};
}

void LinkRegistry::set_active(bool is_active) {
  const auto turn = book_.hold();
  if (book()->is_active != is_active) put_in_force({book()->links, is_active});
}

}  // namespace switchyard::links
