// Holds a book of named definitions, and makes each change first durable and then effective. A
// change that is refused throws a Refusal, and leaves everything as it was. Any thread but a
// shard's.
#pragma once

#include "control/rules/registry.h"

namespace switchyard {

// A Book has a `directory` for the shards. An Amendment starts as a copy of one, and has
// `difference`, `summarize_into` and `book`; `writes_of` turns it into what the store needs.
template <typename Book, typename Amendment>
class Keeper {
 public:
  using Directory = decltype(Book::directory);
  using Install = std::function<Result<>(const std::shared_ptr<const Directory>&)>;
  struct Outcome {
    Difference::Names difference;
    std::shared_ptr<const Book> book;
  };

  // From here on, each change returns only when `install` has.
  void install_with(Install install) {
    const auto turn = book_.hold();
    install_ = std::move(install);
  }
  void close() { book_.close(); }

  std::shared_ptr<const Book> book() const { return book_.get(); }
  std::shared_ptr<const Directory> directory() const {
    const std::shared_ptr<const Book> present = book();
    return {present, &present->directory};
  }

 protected:
  using Edit = std::function<void(Amendment&)>;

  explicit Keeper(Store& store) : store_(store) {}

  Store& store() const { return store_; }
  Result<> start_from(Result<std::shared_ptr<const Book>> read) {
    if (!read) return read.error();
    book_.set(*read);
    return {};
  }

  // For what another node has committed.
  void follow_with(const std::function<void(Book&)>& edit) {
    const auto turn = book_.begin_change();
    const auto next = std::make_shared<Book>(*book());
    edit(*next);
    book_.set(next);
    if (install_) or_refuse(install_(directory()), Status::unavailable);
  }

  // What changes nothing is neither recorded nor installed.
  Outcome change(const AuditRecord& record, const Edit& edit, bool is_dry_run = false) {
    return change_with(edit, is_dry_run, {}, [&](const Registry::Commit& commit) {
      if (!is_dry_run) commit({}, record);
    });
  }

  // A change that shares a transaction with others: `others` makes theirs, and stores them through
  // the function that it is given. That passes all of it on to `outer`, if there is one. This
  // change is installed after those of `others`.
  Outcome change_with(const Edit& edit, bool is_dry_run, const Registry::Commit& outer,
                      const std::function<void(const Registry::Commit&)>& others) {
    const auto turn = is_dry_run ? typename Current<Book>::Turn() : book_.begin_change();
    Amendment amendment(*book());
    edit(amendment);
    bool is_saved = false;
    try {
      others([&](std::vector<Store::Write> writes, const AuditRecord& record) {
        save(amendment, std::move(writes), record, outer);
        is_saved = true;
      });
    } catch (...) {
      // What is stored stands. The first failure is the one to tell of.
      if (is_saved) static_cast<void>(put_in_force(amendment));
      throw;
    }
    if (is_saved) or_refuse(put_in_force(amendment), Status::unavailable);
    return {amendment.difference(), book()};
  }

 private:
  void save(const Amendment& amendment, std::vector<Store::Write> writes, AuditRecord record,
            const Registry::Commit& outer) {
    if (!amendment.difference().empty()) {
      for (Store::Write& write : writes_of(amendment)) writes.push_back(std::move(write));
      std::vector<std::string> parts;
      amendment.summarize_into(parts);
      for (const std::string& part : parts)
        record.detail.append(record.detail.empty() ? "" : "; ").append(part);
    }
    if (outer) return outer(std::move(writes), record);
    record.at = wall_time_now();
    if (!writes.empty()) or_refuse(store_.commit(writes, record), Status::failed);
  }

  Result<> put_in_force(const Amendment& amendment) {
    if (amendment.difference().empty()) return {};
    book_.set(amendment.book());
    return install_ ? once_saved(install_(directory())) : Result<>();
  }

  Store& store_;
  Install install_;
  Current<Book> book_;
};

}  // namespace switchyard
