#include "control/streams/registry.h"

#include <fmt/core.h>

#include "control/streams/stored.h"

namespace switchyard {
namespace {

std::shared_ptr<const stream::Directory> directory_of(
    const std::shared_ptr<const StreamBook>& book) {
  return {book, &book->directory};
}

// Only what is asked for anew, so that a cluster which has lost nodes can still change its streams.
void check_replicas(const StreamBook& before, const StreamBook& after, std::uint32_t nodes) {
  const auto needed_by = [](const auto* stream) {
    return stream != nullptr ? std::max((*stream)->replicas, (*stream)->min_in_sync) : 0;
  };
  after.directory.streams.for_each_change_since(
      before.directory.streams, [&](stream::StreamId, const auto* old, const auto* fresh) {
        if (fresh == nullptr || needed_by(fresh) <= std::max(nodes, needed_by(old))) return;
        throw Refusal(Status::conflict,
                      fmt::format("the stream \"{}/{}\" needs {} nodes, and there {}",
                                  (*fresh)->space, (*fresh)->name, needed_by(fresh),
                                  nodes == 1 ? "is one" : fmt::format("are {}", nodes)));
      });
}

}  // namespace

Result<> StreamRegistry::load() {
  Result<std::shared_ptr<const StreamBook>> read = read_stream_book(store_);
  if (!read) return read.error();
  book_.set(*read);
  return {};
}

void StreamRegistry::attach(Shards shards) {
  const auto lock = hold();
  shards_ = std::move(shards);
}

void StreamRegistry::follow(std::span<const Store::Write> writes) {
  const auto turn = book_.begin_change();
  const std::shared_ptr<const StreamBook> next = follow_writes(*book(), writes);
  if (next == nullptr) return;
  if (shards_.install) or_refuse(shards_.install(directory_of(next)), Status::unavailable);
  book_.set(next);
}

Result<> StreamRegistry::install_again(const std::function<bool()>& is_wanted) {
  const auto turn = book_.begin_change();
  return is_wanted() ? shards_.install(directory()) : Result<>();
}

std::shared_ptr<const stream::Directory> StreamRegistry::directory() const {
  return directory_of(book());
}

stream::Offsets StreamRegistry::locate(const stream::Stream& stream, const Place& place) const {
  if (place.kind == Place::Kind::time)
    return or_refuse(shards_.offsets_at(stream, place.time), Status::unavailable);
  if (!shards_.has_fresh_gauges)
    return or_refuse(
        shards_.offsets_at(stream,
                           place.kind == Place::Kind::latest ? WallTime::max() : WallTime::min()),
        Status::unavailable);
  // Not zeros for the earliest: what retention has taken would count as lost.
  return read_gauges(stream, place.kind == Place::Kind::latest
                                 ? &stream::PartitionGauge::next_offset
                                 : &stream::PartitionGauge::first_offset);
}

StreamRevision StreamRegistry::revise(const StreamBook& base, const Edit& edit) const {
  StreamRevision revision(base, [this](const stream::Stream& stream, const Place& place) {
    return locate(stream, place);
  });
  edit(revision);
  revision.check_limits();
  if (shards_.count_nodes) check_replicas(base, *revision.book(), shards_.count_nodes());
  return revision;
}

Result<> StreamRegistry::carry_out(const Edit& edit, std::vector<Store::Write> writes,
                                   AuditRecord record, Outcome& outcome,
                                   const Registry::Commit& commit) {
  const auto save = [&] {
    if (commit) return commit(std::move(writes), record);
    if (!writes.empty()) or_refuse(store_.commit(writes, record), Status::failed);
  };
  const auto turn = book_.begin_change();
  const std::shared_ptr<const StreamBook> before = book();
  StreamRevision revision = revise(*before, edit);
  outcome = {revision.difference(), before};
  record.at = wall_time_now();
  if (revision.difference().empty()) {
    save();
    return {};
  }

  record.detail += (record.detail.empty() ? "" : "; ") + revision.summary();
  try {
    for (const stream::Stream* const stream : revision.growing())
      revision.record_growth(stream->id, or_refuse(shards_.fence(*stream), Status::unavailable));
    for (Store::Write& write : writes_of(revision)) writes.push_back(std::move(write));
    save();
  } catch (...) {
    // A fenced stream waits for an install. The first failure is the one to tell of.
    if (!revision.growing().empty()) static_cast<void>(shards_.install(directory_of(before)));
    throw;
  }
  outcome.book = revision.book();
  // Readers get it last, so that they ask the shards of nothing that those have yet to hear of.
  Result<> installed = shards_.install ? shards_.install(directory_of(outcome.book)) : Result<>();
  book_.set(outcome.book);
  if (shards_.note_added) shards_.note_added(outcome.book->directory);
  return once_saved(installed);
}

StreamRegistry::Outcome StreamRegistry::change(AuditRecord record, const Edit& edit) {
  Outcome outcome;
  or_refuse(carry_out(edit, {}, std::move(record), outcome), Status::unavailable);
  return outcome;
}

StreamRegistry::Applied StreamRegistry::apply(const std::string& actor, const Json& document,
                                              Registry& rules, bool is_dry_run,
                                              const Registry::Commit& commit) {
  RulesDocument access = read_rules(document);
  StreamsDocument streams = read_streams(document);
  const Edit edit = [&](StreamRevision& revision) { revision.merge(std::move(streams)); };
  Applied applied;
  if (is_dry_run) {
    const std::shared_ptr<const StreamBook> base = book();
    applied.streams = {revise(*base, edit).difference(), base};
  }
  Result<> installed;
  applied.rules =
      rules.apply(actor, std::move(access), is_dry_run,
                  [&](std::vector<Store::Write> writes, const AuditRecord& record) {
                    installed = carry_out(edit, std::move(writes), record, applied.streams, commit);
                  });
  or_refuse(installed, Status::unavailable);
  return applied;
}

}  // namespace switchyard
