#include "control/cluster/shared_store.h"

#include <fmt/core.h>
#include <algorithm>

#include "control/rules/revision.h"

namespace switchyard::cluster {

namespace {

// The mirror's own entry: the number of the last change that it has.
constexpr std::string_view kMirrorKind = "mirror";
constexpr const char* kAppliedName = "applied";

constexpr int kMostAttempts = 20;
constexpr std::uint64_t kChangesASnapshot = 1000;
constexpr std::size_t kBytesASnapshot = 16 * kMiB;
// What a change counts for besides its values: its audit record, the head, and a request to read
// it.
constexpr std::size_t kBytesAChange = 2 * kKiB;
constexpr Duration kRestAfterFailedSnapshot = std::chrono::minutes(1);
constexpr std::size_t kMostUnsaved = 1000;

std::optional<std::uint64_t> stored_number(Store& mirror, Bytes kind, Bytes name) {
  std::optional<std::uint64_t> number;
  const auto visit = [&](Bytes each, Bytes value) {
    if (each == name) number = std::strtoull(std::string(value).c_str(), nullptr, 10);
  };
  or_refuse(mirror.read(kind, visit), Status::failed);
  return number;
}

}  // namespace

SharedStore::Entries SharedStore::read_everything() {
  Entries entries;
  for (const std::string& kind : or_refuse(mirror_.kinds(), Status::failed)) {
    if (kind != kMirrorKind)
      or_refuse(mirror_.read(kind,
                             [&](Bytes name, Bytes value) {
                               entries[{kind, std::string(name)}] = value;
                             }),
                Status::failed);
  }
  return entries;
}

std::string SharedStore::encode_everything(const AuditRecord& record) {
  Entries entries = read_everything();
  std::vector<Write> writes;
  writes.reserve(entries.size());
  for (auto& [key, value] : entries) writes.push_back({key.first, key.second, std::move(value)});
  return Change::encode(writes, record);
}

bool SharedStore::has_own_rules() {
  const std::vector<std::string> all = or_refuse(mirror_.kinds(), Status::failed);
  return std::ranges::any_of(all, [](const std::string& kind) { return kind != kMirrorKind; });
}

void SharedStore::check_may_join(const std::string& folder) {
  if (const Head head = log_.head();
      head.number != 0 && head.founder != folder && has_own_rules()) {
    throw Refusal(Status::conflict,
                  "the data folder has rules of its own, and so has the cluster: join with an "
                  "empty --data-dir, or start a new cluster from this one");
  }
}

void SharedStore::open(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  head_ = log_.head();
  applied_ = stored_number(mirror_, kMirrorKind, kAppliedName).value_or(0);
  if (applied_ == 0 && has_own_rules()) {
    if (head_.number == 0) {
      head_.founder = folder;
      if (const auto last_id = stored_number(mirror_, stored::kFact, stored::kLastStreamId))
        head_.founded_ids = static_cast<std::uint32_t>(*last_id);
      const std::shared_ptr<void> appending(nullptr, [this](void*) { log_.unlock(); });
      log_.append(head_, encode_everything({.actor = "(cluster)",
                                            .action = "cluster.found",
                                            .detail = "took over a stand-alone broker's rules"}));
    }
    check_may_join(folder);
    take({}, 1, true);
    head_ = log_.head();
  }
  if (applied_ > head_.number)
    throw Refusal(Status::failed,
                  "etcd holds older rules than this node has had, as after a restore; join with an "
                  "empty --data-dir");
  follow_to_head();
  or_refuse(save(), Status::failed);
}

void SharedStore::forget_cluster() {
  const Write writes[] = {{kMirrorKind, kAppliedName, std::nullopt}};
  if (stored_number(mirror_, kMirrorKind, kAppliedName))
    or_refuse(mirror_.commit(writes, {}), Status::failed);
}

void SharedStore::follow_with(Follow follow) {
  const std::lock_guard lock(mutex_);
  follow_ = std::move(follow);
}

void SharedStore::catch_up(const Head& head) {
  const std::lock_guard lock(mutex_);
  if (head.revision > head_.revision) head_ = head;
  follow_to_head();
  or_refuse(save(), Status::failed);
}

void SharedStore::follow_to_head() {
  for (int misses = 0; applied_ < head_.number;) {
    if (unsaved_.size() >= kMostUnsaved) or_refuse(save(), Status::failed);
    const bool needs_snapshot = applied_ + 1 < head_.snapshot;
    std::optional<Change> change =
        needs_snapshot ? log_.read_snapshot(head_) : log_.read(applied_ + 1);
    if (change) {
      needs_snapshot ? follow_snapshot(std::move(*change))
                     : take(std::move(*change), applied_ + 1, false);
    } else if (++misses < kMostAttempts) {
      head_ = log_.head();
    } else {
      throw Refusal(Status::failed,
                    fmt::format("change {} of the rules is missing from etcd", applied_ + 1));
    }
  }
}

void SharedStore::follow_snapshot(Change snapshot) {
  or_refuse(save(), Status::failed);
  Entries own = read_everything();
  std::erase_if(snapshot.writes, [&](const Write& write) {
    const auto old = own.extract({std::string(write.kind), write.name});
    return old && old.mapped() == write.value;
  });
  for (const auto& [key, value] : own)
    snapshot.writes.push_back({*snapshot.kinds.insert(key.first).first, key.second, std::nullopt});
  take(std::move(snapshot), head_.snapshot, false);
}

// A full disk does not keep it from coming into force, since it may be the one that makes room.
void SharedStore::take(Change change, std::uint64_t number, bool is_own) {
  if (std::exchange(counted_from_, head_.snapshot) != head_.snapshot) bytes_since_snapshot_ = 0;
  for (const Write& write : change.writes) {
    if (number > head_.snapshot)
      bytes_since_snapshot_ += write.name.size() + (write.value ? write.value->size() : 0);
  }
  change.writes.push_back({kMirrorKind, kAppliedName, std::to_string(number)});
  const auto kept = std::make_shared<const Change>(std::move(change));
  if (std::exchange(queued_, number) != number) unsaved_.push_back(kept);
  static_cast<void>(save());
  if (!is_own && follow_) follow_(kept->writes);
  applied_ = number;
}

Result<> SharedStore::save() {
  for (; !unsaved_.empty(); unsaved_.pop_front()) {
    if (Result<> saved = mirror_.commit(unsaved_.front()->writes, unsaved_.front()->record); !saved)
      return saved;
  }
  return {};
}

std::int64_t SharedStore::change(const std::function<void()>& edit) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<void> editing(nullptr, [this](void*) {
    editor_ = std::thread::id();
    log_.unlock();
  });
  editor_ = std::this_thread::get_id();
  for (int attempt = 1;; ++attempt) {
    head_ = log_.head();
    follow_to_head();
    committed_ = 0;
    was_overtaken_ = false;
    trouble_.reset();
    try {
      edit();
      return committed_;
    } catch (const Refusal&) {
      if (trouble_) throw Refusal(Status::unavailable, *trouble_);
      if (!was_overtaken_) throw;
      if (attempt == kMostAttempts)
        throw Refusal(Status::unavailable, "other nodes keep changing the rules; try again");
    }
  }
}

void SharedStore::commit_nothing() { or_refuse(commit({}, {}), Status::unavailable); }

// Without etcd, what only concerns the audit trail is at least recorded on this node.
Result<> SharedStore::commit(std::span<const Write> writes, const AuditRecord& record) {
  if (editor_.load() != std::this_thread::get_id()) {
    if (!writes.empty()) return Error{"the rules of a cluster change only through etcd"};
    try {
      change([&] { or_refuse(commit({}, record), Status::unavailable); });
      return {};
    } catch (const Refusal&) {
      return mirror_.commit({}, record);
    }
  }
  const std::string text = Change::encode(writes, record);
  try {
    was_overtaken_ = !log_.append(head_, text);
  } catch (const Refusal& refusal) {
    trouble_ = std::string("the change may or may not have been made: ") + refusal.what();
    return Error{*trouble_};
  }
  if (was_overtaken_) return Error{"another node has changed the rules"};
  committed_ = head_.revision;
  take(Change::decode(text), head_.number, true);
  return {};
}

// The changes must outweigh the last snapshot. So a snapshot is never more than about twice the
// changes that it replaces, and what etcd is sent stays in proportion to them.
bool SharedStore::is_snapshot_due() const {
  if (applied_ != head_.number || !unsaved_.empty()) return false;
  const std::uint64_t changes = head_.number - head_.snapshot;
  const std::size_t bytes =
      changes * kBytesAChange + (counted_from_ == head_.snapshot ? bytes_since_snapshot_ : 0);
  return (changes >= kChangesASnapshot || bytes >= kBytesASnapshot) &&
         bytes >= RuleLog::snapshot_bytes(head_);
}

void SharedStore::take_snapshot_if_due() {
  std::unique_lock lock(mutex_);
  if (SteadyClock().now() < next_snapshot_ || !is_snapshot_due()) return;
  const std::uint64_t number = head_.number;
  const std::string everything = encode_everything({});
  lock.unlock();
  try {
    const Head head = log_.take_snapshot(number, everything);
    lock.lock();
    if (head.revision > head_.revision) head_ = head;
  } catch (const Refusal&) {
    // Each try may leave a copy in etcd, until the next snapshot.
    next_snapshot_ = SteadyClock().now() + kRestAfterFailedSnapshot;
    throw;
  }
}

}  // namespace switchyard::cluster
