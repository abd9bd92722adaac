// The one sequence by which definitions change: save them, with an audit record, and then install
// them. It may span several registries. One thread, but not a shard's.
#pragma once

#include <deque>
#include <mutex>

#include "control/store/store.h"

namespace switchyard {

class Transaction {
 public:
  // One registry's change.
  struct Part {
    std::vector<std::string> summary;  // Phrases for the audit record.
    bool leads_summary = false;
    std::function<std::vector<Store::Write>()> prepare;  // It may throw a Refusal.
    std::function<void()> cancel;                        // Optional. Called if nothing is saved.
    std::function<Result<>()> install;
    std::unique_lock<std::mutex> lock;  // Keeps other changes out until this one is installed.
  };

  Transaction(Store& store, AuditRecord record, bool is_dry_run = false)
      : store_(store), record_(std::move(record)), is_dry_run_(is_dry_run) {}

  bool is_dry_run() const { return is_dry_run_; }
  // To avoid deadlock, parts are added in the order events, views, access rules, streams. They are
  // installed in the reverse order.
  void add(Part part) { parts_.push_front(std::move(part)); }

  // Does nothing without a part. If saving fails it throws a Refusal, and nothing has changed. What
  // is saved stands: if an install fails the others still run, and then it throws.
  void commit();

 private:
  void save();

  Store& store_;
  AuditRecord record_;
  bool is_dry_run_;
  std::deque<Part> parts_;
};

}  // namespace switchyard
