// The rules in etcd: numbered changes, behind a snapshot. One that is too large for a request is
// first written in pieces, so a change of any size takes effect in one small transaction. Each call
// may throw a Refusal. Any thread but a shard's.
#pragma once

#include <set>

#include "control/cluster/keys.h"
#include "control/store/store.h"

namespace switchyard::cluster {

struct Change {
  static Change decode(Bytes text);
  static std::string encode(std::span<const Store::Write> writes, const AuditRecord& record);

  std::vector<Store::Write> writes;
  AuditRecord record;           // Without an action, it is not for the audit trail.
  std::set<std::string> kinds;  // The writes point into it.
};

class RuleLog {
 public:
  explicit RuleLog(Etcd& etcd) : etcd_(etcd) {}

  Head head() { return read_head(etcd_.get(kHeadKey)); }
  // Nothing if a snapshot has replaced it meanwhile.
  std::optional<Change> read(std::uint64_t number);
  std::optional<Change> read_snapshot(const Head& head) { return read_blob(head.snapshot_blob); }

  // False if another change has come first. Otherwise `head` is the new one. A large change takes
  // the lock, and keeps it until `unlock`, so that the next attempt is not overtaken too. One
  // thread at a time, for these two.
  bool append(Head& head, const std::string& change);
  // It throws nothing.
  void unlock();

  // `everything` is the rules as of that change, and later changes do not spoil it. Gives the new
  // head, which has another node's snapshot if that is no older.
  Head take_snapshot(std::uint64_t number, const std::string& everything);
  // To within a piece, and never too much.
  static std::size_t snapshot_bytes(const Head& head);

 private:
  void lock();
  bool keeps_lock();
  std::string write_blob(std::uint64_t number, Bytes text, bool is_locked);
  std::optional<Change> read_blob(const std::string& name);
  void erase_blob(const std::string& name);

  Etcd& etcd_;
  std::int64_t lock_lease_ = 0;  // Not 0 while this node has the lock.
};

}  // namespace switchyard::cluster
