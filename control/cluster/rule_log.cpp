#include "control/cluster/rule_log.h"

#include <fmt/core.h>

#include <thread>

#include "control/common/encodings.h"
#include "control/config/values.h"
#include "control/rules/passwords.h"

namespace switchyard::cluster {

namespace {

// While this key exists, only its writer appends. That spares work, and is not what makes a change
// safe: the comparison of the head is. So a node that knows no lock does no harm.
constexpr const char* kLockKey = "rules/lock";
constexpr std::chrono::seconds kLockLife{10};
constexpr Duration kLongestWaitForLock = 3 * kLockLife;

void pause_for_lock(Instant since) {
  if (SteadyClock().now() - since > kLongestWaitForLock)
    throw Refusal(Status::unavailable, "another node is making a large change; try again");
  std::this_thread::sleep_for(std::chrono::milliseconds(25));
}

// A blob's name ends with the number of its pieces.
std::uint64_t pieces_of(const std::string& blob) {
  return or_refuse(parse_count(blob.substr(blob.rfind('-') + 1), 1, UINT32_MAX), Status::failed);
}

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

std::string RuleLog::write_blob(std::uint64_t number, Bytes text, bool is_locked) {
  const std::size_t pieces = (text.size() + Etcd::kLargestValue - 1) / Etcd::kLargestValue;
  std::string name = fmt::format("{}-{}-{}", blobs_of(number), to_hex(random_bytes(8)), pieces);
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    etcd_.transact(
        {{},
         {{fmt::format("{}/{}", name, piece),
           std::string(text.substr(piece * Etcd::kLargestValue, Etcd::kLargestValue))}}});
    if (is_locked) keeps_lock();
  }
  return name;
}

// '0' is the character after '/'.
void RuleLog::erase_blob(const std::string& name) { etcd_.erase(name + '/', name + '0'); }

std::optional<Change> RuleLog::read_blob(const std::string& name) {
  const std::uint64_t pieces = pieces_of(name);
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

bool RuleLog::keeps_lock() {
  if (lock_lease_ != 0 && !etcd_.keep_alive(lock_lease_)) lock_lease_ = 0;
  return lock_lease_ != 0;
}

void RuleLog::lock() {
  for (const Instant since = SteadyClock().now(); !keeps_lock();) {
    while (etcd_.get(kLockKey).value) pause_for_lock(since);
    lock_lease_ = etcd_.grant(kLockLife);
    if (!etcd_.transact(replacing({kLockKey, "{}", 0, lock_lease_}))) unlock();
  }
}

void RuleLog::unlock() {
  try {
    if (const std::int64_t lease = std::exchange(lock_lease_, 0); lease != 0) etcd_.revoke(lease);
  } catch (const Refusal&) {
    // It expires by itself.
  }
}

bool RuleLog::append(Head& head, const std::string& change) {
  const bool is_large = change.size() > Etcd::kLargestValue;
  if (is_large) {
    lock();
    if (this->head().number != head.number) return false;
  }
  Head next = head;
  ++next.number;
  const Etcd::Entry entry{change_key(next.number),
                          is_large ? write_blob(next.number, change, true) : change};
  for (const Instant since = SteadyClock().now();;) {
    Etcd::Swap swap{{entry_of(next)}, {entry_of(next), entry}};
    if (lock_lease_ == 0) swap.expected.push_back({kLockKey});
    if (const std::optional<std::int64_t> revision = etcd_.transact(swap)) {
      head = next;
      head.revision = *revision;
      return true;
    }
    const Head present = this->head();
    if (present.number != head.number) break;
    // What stood in the way was the lock, or a snapshot, which changes no rule.
    if (std::exchange(next.revision, present.revision) == present.revision) pause_for_lock(since);
    next.snapshot = present.snapshot;
    next.snapshot_blob = present.snapshot_blob;
  }
  if (is_large) erase_blob(*entry.value);
  return false;
}

// The blob is written once, however often changes get in before the head can name it.
Head RuleLog::take_snapshot(std::uint64_t number, const std::string& everything) {
  const std::string blob = write_blob(number, everything, false);
  for (;;) {
    Head next = head();
    if (next.snapshot >= number) {
      erase_blob(blob);
      return next;
    }
    next.snapshot = number;
    next.snapshot_blob = blob;
    if (const std::optional<std::int64_t> revision = etcd_.transact(replacing(entry_of(next)))) {
      next.revision = *revision;
      etcd_.erase(change_key(0), change_key(number));
      etcd_.erase(blobs_of(0), blobs_of(number));
      return next;
    }
  }
}

std::size_t RuleLog::snapshot_bytes(const Head& head) {
  return head.snapshot == 0 ? 0 : (pieces_of(head.snapshot_blob) - 1) * Etcd::kLargestValue;
}

}  // namespace switchyard::cluster
