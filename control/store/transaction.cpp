#include "control/store/transaction.h"

#include <fmt/format.h>

#include "control/common/refusal.h"

namespace switchyard {

void Transaction::commit() {
  if (parts_.empty()) return;
  try {
    save();
  } catch (...) {
    for (const Part& part : parts_) {
      if (part.cancel) part.cancel();
    }
    throw;
  }
  std::exception_ptr first_failure;
  for (; !parts_.empty(); parts_.pop_front()) {
    try {
      if (const Result<> done = parts_.front().install(); !done)
        throw Refusal(Status::unavailable, "saved, but not yet in force: " + done.error().message);
    } catch (...) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

void Transaction::save() {
  std::vector<Store::Write> writes;
  std::vector<std::string> phrases;
  for (const Part& part : parts_) {
    for (Store::Write& write : part.prepare()) writes.push_back(std::move(write));
    phrases.insert(part.leads_summary ? phrases.begin() : phrases.end(), part.summary.begin(),
                   part.summary.end());
  }
  record_.at = wall_time_now();
  record_.detail = fmt::format("{}", fmt::join(phrases, "; "));
  or_refuse(store_.commit(writes, record_), Status::failed);
}

}  // namespace switchyard
