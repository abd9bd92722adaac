// The base of every registry. It holds an immutable snapshot of definitions, and replaces that
// through a Transaction. Readers never wait for a change. A change that is refused throws a
// Refusal, and leaves everything as it was. Any thread but a shard's.
#pragma once

#include <memory>

#include "control/store/entries.h"
#include "control/store/transaction.h"

namespace switchyard {

// The part of a snapshot that is installed. A snapshot without a `directory` overloads this.
template <typename Snapshot>
auto installed_part(const std::shared_ptr<const Snapshot>& whole) {
  return std::shared_ptr<const decltype(whole->directory)>(whole, &whole->directory);
}

// A Revision is an edited copy of a Snapshot. It has `difference`, `summary` and `snapshot`, and
// `writes_of` turns it into what the store needs.
template <typename Snapshot, typename Revision>
class Registry {
 public:
  using Pointer = std::shared_ptr<const Snapshot>;
  using Installed = decltype(installed_part(Pointer()));
  using Install = std::function<Result<>(const Installed&)>;
  using Edit = std::function<void(Revision&)>;
  struct Outcome {
    std::remove_cvref_t<decltype(std::declval<Revision>().difference())> difference;
    Pointer snapshot;  // After the change. For a dry run, before it.
  };

  virtual ~Registry() = default;

  // From here on, each change returns only when `install` has.
  void install_with(Install install) {
    const auto lock = hold();
    install_ = std::move(install);
  }
  // Changes wait for as long as the lock is held.
  [[nodiscard]] std::unique_lock<std::mutex> hold() { return std::unique_lock(change_mutex_); }
  // Waits for the change in hand and refuses later ones, which might be saved and not installed.
  void close() {
    const auto lock = hold();
    is_closed_ = true;
  }

  Pointer snapshot() const {
    const std::lock_guard lock(snapshot_mutex_);
    return snapshot_;
  }
  Installed directory() const { return installed_part(snapshot()); }

  // An edit that changes nothing is neither saved, audited nor installed.
  Outcome change(AuditRecord record, const Edit& edit, bool is_dry_run = false) {
    Transaction transaction(store_, std::move(record), is_dry_run);
    Outcome outcome = stage(transaction, edit);
    transaction.commit();
    return outcome;
  }

 protected:
  explicit Registry(Store& store) : store_(store) {}

  // Makes the edit a part of the transaction. Nothing changes until that commits.
  Outcome stage(Transaction& transaction, const Edit& edit) {
    auto lock = transaction.is_dry_run() ? std::unique_lock<std::mutex>() : begin_change();
    const Pointer base = snapshot();
    const auto revision = std::make_shared<Revision>(*base);
    revise(*revision, *base, edit);
    if (revision->difference().empty() || transaction.is_dry_run())
      return {revision->difference(), base};
    Transaction::Part part{.summary = revision->summary(),
                           .prepare = [revision] { return writes_of(*revision); },
                           .install = [this, revision] { return activate(revision->snapshot()); },
                           .lock = std::move(lock)};
    customize(part, *revision);
    transaction.add(std::move(part));
    return {revision->difference(), revision->snapshot()};
  }
  // A registry overrides these two to add checks and steps. The revision lasts as long as the part.
  virtual void revise(Revision& revision, const Snapshot& /*base*/, const Edit& edit) const {
    edit(revision);
  }
  virtual void customize(Transaction::Part& /*part*/, Revision& /*revision*/) {}

  // `restore` brings a snapshot up to date: here an empty one, from the whole store.
  using Restore = std::function<void(Snapshot&, StoredEntries&)>;
  Result<> load_with(const Restore& restore) {
    const auto loaded = std::make_shared<Snapshot>();
    StoredEntries entries{.store = &store_};
    restore(*loaded, entries);
    if (entries.outcome) publish(loaded);
    return entries.outcome;
  }
  // And here a copy of the present one, from a change that another node has saved.
  void follow_with(std::span<const Store::Write> writes, const Restore& restore) {
    const auto lock = begin_change();
    const auto next = std::make_shared<Snapshot>(*snapshot());
    StoredEntries entries{.writes = writes};
    restore(*next, entries);
    or_refuse(activate(next), Status::unavailable);
  }

  // `activate` and `install` need the lock that this or `hold` gives.
  [[nodiscard]] std::unique_lock<std::mutex> begin_change() {
    auto lock = hold();
    if (is_closed_) throw Refusal(Status::unavailable, "the broker is stopping");
    return lock;
  }
  virtual Result<> activate(const Pointer& next) {
    publish(next);
    return install(next);
  }
  Result<> install(const Pointer& next) const {
    return install_ ? install_(installed_part(next)) : Result<>();
  }
  // Gives it to readers.
  void publish(Pointer next) {
    const std::lock_guard lock(snapshot_mutex_);
    snapshot_.swap(next);
  }

  Store& store_;
  Install install_;

 private:
  std::mutex change_mutex_;
  bool is_closed_ = false;
  mutable std::mutex snapshot_mutex_;
  Pointer snapshot_ = std::make_shared<Snapshot>();
};

}  // namespace switchyard
