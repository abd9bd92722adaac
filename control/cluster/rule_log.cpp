#include "control/cluster/rule_log.h"

#include <fmt/core.h>

#include "control/config/values.h"
#include "control/rules/encodings.h"
#include "control/rules/passwords.h"

namespace switchyard::cluster {

namespace {

std::string change_key(std::uint64_t number) { return fmt::format("rules/change/{:020}", number); }
// Its name starts with its change's number, so that old ones go by a range, even those never used.
std::string blobs_of(std::uint64_t number) { return fmt::format("rules/blob/{:020}", number); }

}  // namespace

std::string Change::encode(std::span<const Store::Write> writes, const AuditRecord& record) {
  Json::Array items;
  for (const Store::Write& write : writes)
    items.emplace_back(Json::Array{write.kind, write.name, write.value});
  Json::Object object{{"at", record.at.time_since_epoch().count()},
                      {"actor", record.actor},
                      {"action", record.action},
                      {"subject", record.subject},
                      {"detail", record.detail}};
  object.push_back({"writes", std::move(items)});
  return Json(std::move(object)).dump();
}

Change Change::decode(Bytes text) {
  const Json json = Json::parse(text);
  const Field value(json, "a change in etcd");
  Change change{.record = {0,
                           WallTime(std::chrono::milliseconds(value.at("at").number(0, INT64_MAX))),
                           value.at("actor").text(), value.at("action").text(),
                           value.at("subject").text(), value.at("detail").text()}};
  for (const Field& write : value.at("writes").items(SIZE_MAX)) {
    const std::vector<Field> parts = write.items(3);
    if (parts.size() != 3) write.refuse("it is not a kind, a name and a value");
    change.writes.push_back(
        {*change.kinds.insert(parts[0].text()).first, parts[1].text(),
         parts[2].value().is_null() ? std::nullopt : std::optional(parts[2].text())});
  }
  return change;
}

// The name ends with the number of pieces.
std::string RuleLog::write_blob(std::uint64_t number, Bytes text) {
  const std::size_t pieces = (text.size() + Etcd::kLargestValue - 1) / Etcd::kLargestValue;
  std::string name = fmt::format("{}-{}-{}", blobs_of(number), to_hex(random_bytes(8)), pieces);
  for (std::size_t piece = 0; piece < pieces; ++piece)
    etcd_.transact(
        {{},
         {{fmt::format("{}/{}", name, piece),
           std::string(text.substr(piece * Etcd::kLargestValue, Etcd::kLargestValue))}}});
  return name;
}

std::optional<Change> RuleLog::read_blob(const std::string& name) {
  const std::uint64_t pieces =
      or_refuse(parse_count(name.substr(name.rfind('-') + 1), 1, UINT32_MAX), Status::failed);
  std::string text;
  for (std::uint64_t piece = 0; piece < pieces; ++piece) {
    const Etcd::Entry entry = etcd_.get(fmt::format("{}/{}", name, piece));
    if (!entry.value) return {};
    text += *entry.value;
  }
  return Change::decode(text);
}

std::optional<Change> RuleLog::read(std::uint64_t number) {
  const Etcd::Entry entry = etcd_.get(change_key(number));
  if (!entry.value) return {};
  return entry.value->starts_with('{') ? Change::decode(*entry.value) : read_blob(*entry.value);
}

std::optional<Change> RuleLog::read_snapshot(const Head& head) {
  return read_blob(head.snapshot_blob);
}

bool RuleLog::append(Head& head, const std::string& change) {
  Head next = head;
  ++next.number;
  const Etcd::Entry entry{change_key(next.number), change.size() <= Etcd::kLargestValue
                                                       ? change
                                                       : write_blob(next.number, change)};
  const std::optional<std::int64_t> revision =
      etcd_.transact({{entry_of(head)}, {entry_of(next), entry}});
  if (!revision) return false;
  head = next;
  head.revision = *revision;
  return true;
}

bool RuleLog::take_snapshot(Head& head, const std::string& everything) {
  Head next = head;
  next.snapshot = head.number;
  next.snapshot_blob = write_blob(head.number, everything);
  const std::optional<std::int64_t> revision = etcd_.transact(replacing(entry_of(next)));
  if (!revision) return false;
  head = next;
  head.revision = *revision;
  etcd_.erase(change_key(0), change_key(head.snapshot));
  etcd_.erase(blobs_of(0), blobs_of(head.snapshot));
  return true;
}

}  // namespace switchyard::cluster
