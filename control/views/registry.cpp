#include "control/views/registry.h"

#include <fmt/format.h>

#include "control/views/stored.h"

namespace switchyard {
namespace {

std::shared_ptr<const views::Directory> directory_of(const std::shared_ptr<const ViewBook>& book) {
  return {book, &book->directory};
}

}  // namespace

Result<> ViewRegistry::load() {
  Result<std::shared_ptr<const ViewBook>> read = read_view_book(store_, shards_);
  if (!read) return read.error();
  book_.set(*read);
  return {};
}

void ViewRegistry::install_with(Install install) {
  const auto turn = book_.hold();
  install_ = std::move(install);
}

std::shared_ptr<const views::Directory> ViewRegistry::directory() const {
  return directory_of(book());
}

void ViewRegistry::save(const ViewRevision& revision, std::vector<Store::Write> writes,
                        AuditRecord record) {
  if (!revision.difference().empty()) {
    for (Store::Write& write : writes_of(revision)) writes.push_back(std::move(write));
    std::vector<std::string> parts;
    if (!record.detail.empty()) parts.push_back(record.detail);
    revision.difference().count_into(parts, "view");
    record.detail = fmt::format("{}", fmt::join(parts, "; "));
  }
  record.at = wall_time_now();
  if (!writes.empty()) or_refuse(store_.commit(writes, record), Status::failed);
}

Result<> ViewRegistry::put_in_force(const ViewRevision& revision) {
  if (revision.difference().empty()) return {};
  book_.set(revision.book());
  return install_ ? once_saved(install_(directory_of(revision.book()))) : Result<>();
}

ViewRegistry::Outcome ViewRegistry::change(AuditRecord record,
                                           const std::function<void(ViewRevision&)>& edit) {
  const auto turn = book_.begin_change();
  ViewRevision revision(*book());
  edit(revision);
  save(revision, {}, std::move(record));
  or_refuse(put_in_force(revision), Status::unavailable);
  return {revision.difference(), book()};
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
                                          StreamRegistry& streams, Registry& rules,
                                          bool is_dry_run) {
  std::optional<std::vector<ViewDefinition>> given = read_views(document, shards_);
  if (!given) return {streams.apply(actor, document, rules, is_dry_run), {{}, book()}};
  const auto turn = is_dry_run ? Current<ViewBook>::Turn() : book_.begin_change();
  ViewRevision revision(*book());
  revision.replace_all(std::move(*given));
  bool is_saved = false;
  const auto commit = [&](std::vector<Store::Write> writes, const AuditRecord& record) {
    save(revision, std::move(writes), record);
    is_saved = true;
  };
  StreamRegistry::Applied others;
  try {
    others = streams.apply(actor, document, rules, is_dry_run, commit);
  } catch (...) {
    // What is stored stands. The first failure is the one to tell of.
    if (is_saved) static_cast<void>(put_in_force(revision));
    throw;
  }
  if (is_saved) or_refuse(put_in_force(revision), Status::unavailable);
  return {std::move(others), {revision.difference(), book()}};
}

}  // namespace switchyard
