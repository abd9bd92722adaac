#include "control/streams/stored.h"

#include <set>

namespace switchyard {
namespace {

constexpr std::string_view kSpaceKind = "namespace";
constexpr std::string_view kStreamKind = "stream";
constexpr std::string_view kSubscriptionKind = "subscription";

Json describe_offsets(const stream::Offsets& offsets) {
  return Json::Array(offsets.begin(), offsets.end());
}

stream::Offsets read_offsets(const Field& list) {
  stream::Offsets offsets;
  for (const Field& item : list.items(stream::kMostPartitions))
    offsets.push_back(item.number(0, INT64_MAX));
  return offsets;
}

// What each keeps for life, beside its definition.
Json::Object history_of_space(const StreamSnapshot& /*snapshot*/, Bytes /*path*/) { return {}; }

Json::Object history_of_stream(const StreamSnapshot& snapshot, Bytes path) {
  const stream::Stream& stream = snapshot.stream_at(path);
  Json::Array growths;
  for (const stream::Offsets& growth : stream.growths) growths.push_back(describe_offsets(growth));
  return {{"id", stream.id}, {"growths", std::move(growths)}};
}

Json::Object history_of_subscription(const StreamSnapshot& snapshot, Bytes path) {
  const stream::Subscription& subscription = snapshot.subscription_at(path);
  return {{"id", subscription.id}, {"offsets", describe_offsets(subscription.start)}};
}

}  // namespace

std::vector<Store::Write> writes_of(const StreamRevision& revision) {
  const std::shared_ptr<const StreamSnapshot> snapshot = revision.snapshot();
  std::vector<Store::Write> writes = {
      {stored::kFact, stored::kHasChanged, "true"},
      {stored::kFact, stored::kLastStreamId, std::to_string(snapshot->directory.last_id)}};
  const auto add = [&](std::string_view kind, const ChangedNames& names, auto history_of) {
    names.write_into(writes, kind, [&](const std::string& path) {
      Json::Object entry = history_of(*snapshot, path);
      entry.push_back({"definition", snapshot->definitions.find(path)->fields});
      return entry;
    });
  };
  add(kSpaceKind, revision.difference().spaces, history_of_space);
  add(kStreamKind, revision.difference().streams, history_of_stream);
  add(kSubscriptionKind, revision.difference().subscriptions, history_of_subscription);
  return writes;
}

namespace {

void restore_entries(StreamRevision& revision, StoredEntries& entries) {
  std::set<std::uint32_t> ids;
  // Two that shared an id would share their files.
  const auto id_of = [&](const Field& entry) {
    const auto id = static_cast<std::uint32_t>(
        entry.at("id").number(1, revision.snapshot()->directory.last_id));
    if (!ids.insert(id).second) entry.at("id").refuse("another has it too");
    return id;
  };
  entries.read(stored::kFact, [&](const std::string& name, const Field& value) {
    if (name == stored::kLastStreamId)
      revision.restore_last_id(value.whole_number(stream::kLastId));
  });
  entries.read(kSpaceKind, [&](const std::string& path, const Field& entry) {
    revision.set_space(read_space(path, entry.at("definition")));
  });
  entries.read(kStreamKind, [&](const std::string& path, const Field& entry) {
    std::vector<stream::Offsets> growths;
    for (const Field& growth : entry.at("growths").items(stream::kMostPartitions))
      growths.push_back(read_offsets(growth));
    revision.restore_stream(read_stream(path, entry.at("definition")), id_of(entry),
                            std::move(growths));
  });
  entries.read(kSubscriptionKind, [&](const std::string& path, const Field& entry) {
    revision.restore_subscription(read_subscription(path, entry.at("definition")), id_of(entry),
                                  read_offsets(entry.at("offsets")));
  });
}

// One that was deleted and made again under the same name has another id.
bool replaces(const Store::Write& write, std::uint32_t id) {
  return !write.value || Field(Json::parse(*write.value)).at("id").number(1, stream::kLastId) != id;
}

}  // namespace

Result<std::shared_ptr<const StreamSnapshot>> read_stream_snapshot(Store& store) {
  const StreamSnapshot empty;
  StreamRevision revision(empty);
  StoredEntries entries{.store = &store};
  restore_entries(revision, entries);
  if (!entries.outcome) return entries.outcome.error();
  return revision.snapshot();
}

std::shared_ptr<const StreamSnapshot> follow_writes(const StreamSnapshot& base,
                                                    std::span<const Store::Write> writes) {
  if (!touches(writes, {kSpaceKind, kStreamKind, kSubscriptionKind})) return nullptr;
  StreamRevision revision(base);
  const auto for_each_defined = [&](std::string_view kind, auto visit) {
    for (const Store::Write& write : writes) {
      if (write.kind == kind && revision.snapshot()->definitions.find(write.name) != nullptr)
        visit(write);
    }
  };
  for_each_defined(kStreamKind, [&](const Store::Write& write) {
    if (replaces(write, base.stream_at(write.name).id)) revision.remove_stream(write.name);
  });
  for_each_defined(kSubscriptionKind, [&](const Store::Write& write) {
    if (replaces(write, base.subscription_at(write.name).id))
      revision.remove_subscription(write.name);
  });
  StoredEntries entries{.writes = writes};
  restore_entries(revision, entries);
  for_each_defined(kSpaceKind, [&](const Store::Write& write) {
    if (!write.value) revision.forget_space(write.name);
  });
  return revision.snapshot();
}

}  // namespace switchyard
