// A real store, for tests that follow the order in which a change is stored and installed.
#pragma once

#include "control/store/sqlite_store.h"
#include "tests/unit/scratch_folder.h"

namespace switchyard {

class WatchedStore : public Store {
 protected:
  using Steps = std::vector<std::string>;

  Result<> take_step(const char* step) {
    steps_.emplace_back(step);
    return step == failing_step_ ? Result<>(Error{"it failed"}) : Result<>();
  }

  ScratchFolder folder_;
  std::unique_ptr<Store> store_ = std::move(*open_sqlite_store(folder_ / "control.db"));
  Steps steps_;
  std::string failing_step_;

 private:
  Result<> read(std::string_view kind, const Visit& visit) override {
    return store_->read(kind, visit);
  }
  Result<std::vector<std::string>> kinds() override { return store_->kinds(); }
  Result<> commit(std::span<const Write> writes, const AuditRecord& record) override {
    const Result<> done = take_step("store");
    return done ? store_->commit(writes, record) : done;
  }
  Result<std::vector<AuditRecord>> audit(std::int64_t before_id, std::size_t limit) override {
    return store_->audit(before_id, limit);
  }
};

}  // namespace switchyard
