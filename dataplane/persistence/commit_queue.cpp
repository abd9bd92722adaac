#include "dataplane/persistence/commit_queue.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {

CommitQueue::CommitQueue(Runtime& runtime, bool waits)
    : runtime_(runtime), waits_(waits), results_(runtime.pool), completions_(runtime.pool) {}

void CommitQueue::report_after(const AckToken& token, mqtt::Fault fault, mqtt::Fault otherwise) {
  if (!token.awaits_results()) return runtime_.acks.report(token, fault);
  const log::Ticket ticket = request();
  if (!is_well() && token.transaction == 0) return runtime_.acks.report(token, otherwise);
  if (has_passed(ticket)) return runtime_.acks.report(token, fault);
  if (!results_.empty() && !fault) {
    WaitingResult& last = results_[results_.size() - 1];
    if (last.ticket == ticket && !last.fault && last.token.is_for_same_answer(token)) {
      last.token.weight += token.weight;
      return;
    }
  }
  results_.push({ticket, token, fault, otherwise});
}

bool CommitQueue::release_waiters() {
  std::size_t released = 0;
  for (; !results_.empty() && has_passed(results_.front().ticket); ++released) {
    const WaitingResult result = results_.front();
    results_.pop();
    runtime_.acks.report(result.token, result.fault);
  }
  for (; !completions_.empty() && has_passed(completions_.front().ticket); ++released)
    complete_first();
  for (std::size_t left = chores_.size(); left > 0 && has_passed(chores_.front().first);
       --left, ++released) {
    const std::function<void()> chore = std::move(chores_.front().second);
    chores_.pop_front();
    chore();
  }
  return released != 0;
}

void CommitQueue::give_up_waiters() {
  for (std::size_t left = results_.size(); left > 0; --left) {
    const WaitingResult result = results_.front();
    results_.pop();
    if (result.token.transaction != 0) {
      results_.push(result);
    } else {
      runtime_.acks.report(result.token,
                           has_passed(result.ticket) ? result.fault : result.otherwise);
    }
  }
  while (!completions_.empty()) complete_first();
}

void CommitQueue::complete_first() {
  const Completion completion = std::move(completions_.front());
  completions_.pop();
  completion.callback(has_passed(completion.ticket));
}

}  // namespace switchyard
