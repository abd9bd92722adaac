#include "control/streams/stored.h"

#include <set>

#include "control/rules/registry.h"

namespace switchyard {
namespace {

constexpr std::string_view kSpaceKind = "namespace";
constexpr std::string_view kStreamKind = "stream";
constexpr std::string_view kSubscriptionKind = "subscription";
constexpr const char* kLastIdFact = "last_stream_id";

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
Json::Object history_of_space(const StreamBook& /*book*/, Bytes /*path*/) { return {}; }

Json::Object history_of_stream(const StreamBook& book, Bytes path) {
  const stream::Stream& stream = book.stream_at(path);
  Json::Array growths;
  for (const stream::Offsets& growth : stream.growths) growths.push_back(describe_offsets(growth));
  return {{"id", stream.id}, {"growths", std::move(growths)}};
}

Json::Object history_of_subscription(const StreamBook& book, Bytes path) {
  const stream::Subscription& subscription = book.subscription_at(path);
  return {{"id", subscription.id}, {"offsets", describe_offsets(subscription.start)}};
}

}  // namespace

std::vector<Store::Write> writes_of(const StreamRevision& revision) {
  const std::shared_ptr<const StreamBook> book = revision.book();
  std::vector<Store::Write> writes = {
      {stored::kFact, stored::kHasChanged, "true"},
      {stored::kFact, kLastIdFact, std::to_string(book->directory.last_id)}};
  const auto add = [&](std::string_view kind, const Difference::Names& names, auto history_of) {
    names.write_into(writes, kind, [&](const std::string& path) {
      Json::Object entry = history_of(*book, path);
      entry.push_back({"definition", book->definitions.find(path)->fields});
      return entry;
    });
  };
  add(kSpaceKind, revision.difference().spaces, history_of_space);
  add(kStreamKind, revision.difference().streams, history_of_stream);
  add(kSubscriptionKind, revision.difference().subscriptions, history_of_subscription);
  return writes;
}

Result<std::shared_ptr<const StreamBook>> read_stream_book(Store& store) {
  const StreamBook empty;
  StreamRevision revision(empty, {});
  std::set<std::uint32_t> ids;
  // Two that shared an id would share their files.
  const auto id_of = [&](const Field& entry) {
    const auto id =
        static_cast<std::uint32_t>(entry.at("id").number(1, revision.book()->directory.last_id));
    if (!ids.insert(id).second) entry.at("id").refuse("another has it too");
    return id;
  };
  const std::pair<std::string_view, TakeEntry> kinds[] = {
      {stored::kFact,
       [&](const std::string& name, const Field& value) {
         if (name == kLastIdFact) revision.restore_last_id(value.whole_number(stream::kLastId));
       }},
      {kSpaceKind,
       [&](const std::string& path, const Field& entry) {
         revision.set_space(read_space(path, entry.at("definition")));
       }},
      {kStreamKind,
       [&](const std::string& path, const Field& entry) {
         std::vector<stream::Offsets> growths;
         for (const Field& growth : entry.at("growths").items(stream::kMostPartitions))
           growths.push_back(read_offsets(growth));
         revision.restore_stream(read_stream(path, entry.at("definition")), id_of(entry),
                                 std::move(growths));
       }},
      {kSubscriptionKind, [&](const std::string& path, const Field& entry) {
         revision.restore_subscription(read_subscription(path, entry.at("definition")),
                                       id_of(entry), read_offsets(entry.at("offsets")));
       }}};
  for (const auto& [kind, take] : kinds) {
    if (const Result<> read = read_entries(store, kind, take); !read) return read.error();
  }
  return revision.book();
}

}  // namespace switchyard
