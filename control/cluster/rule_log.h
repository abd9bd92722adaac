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
  std::optional<Change> read_snapshot(const Head& head);

  // Each is false if the head has moved on. Otherwise `head` is the new one.
  bool append(Head& head, const std::string& change);
  bool take_snapshot(Head& head, const std::string& everything);

 private:
  std::string write_blob(std::uint64_t number, Bytes text);
  std::optional<Change> read_blob(const std::string& name);

  Etcd& etcd_;
};

}  // namespace switchyard::cluster
