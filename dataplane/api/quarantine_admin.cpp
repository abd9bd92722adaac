#include "dataplane/api/quarantine_admin.h"

#include "dataplane/broker/shard_calls.h"
#include "dataplane/validation/quarantine_tasks.h"

namespace switchyard {
namespace {

// In order, and without the batches whose entries all lie before `first`.
std::vector<QuarantineBatch> batches_from(durable::Serial first, std::vector<QuarantineBatch> all) {
  std::ranges::sort(all);
  std::map<std::uint32_t, durable::Serial> earliest;  // By writer.
  for (const QuarantineBatch& batch : all) {
    if (batch.id <= first) earliest[batch.writer] = batch.id;
  }
  std::erase_if(all,
                [&](const QuarantineBatch& batch) { return batch.id < earliest[batch.writer]; });
  return all;
}

}  // namespace

// The batches of different writers overlap, so entries wait until no unread batch can precede them.
// That keeps at most one batch of each writer in memory.
Result<> QuarantineAdmin::walk(durable::Serial first, const Visit& visit) {
  Result<std::vector<QuarantineBatch>> all =
      gather_everywhere<QuarantineBatch>(fabric_, query::quarantine_batches);
  if (!all) return all.error();
  const std::vector<QuarantineBatch> batches = batches_from(first, std::move(*all));
  std::vector<Quarantined> waiting;
  for (auto batch = batches.begin(); batch != batches.end(); ++batch) {
    const auto bytes = std::make_shared<std::string>();
    std::optional<Error> error;
    if (!run_on(fabric_, batch->shard, query::quarantined(batch->id, *bytes, error)))
      return stopping();
    if (error) return *error;
    Bytes rest = *bytes;
    for (QuarantineEntry entry; entry.take_from(rest);) {
      if (entry.id >= first) waiting.push_back({entry, *batch, bytes});
    }
    std::ranges::sort(waiting, {}, &Quarantined::id);
    const auto ready = batch + 1 == batches.end()
                           ? waiting.end()
                           : std::ranges::lower_bound(waiting, batch[1].id, {}, &Quarantined::id);
    if (ready != waiting.begin() && !visit({waiting.begin(), ready})) break;
    waiting.erase(waiting.begin(), ready);
  }
  return {};
}

Result<> QuarantineAdmin::remove(std::span<const Quarantined> entries) {
  std::map<QuarantineBatch, std::set<durable::Serial>> by_batch;
  for (const Quarantined& entry : entries) by_batch[entry.batch].insert(entry.id);
  for (const auto& [batch, ids] : by_batch) {
    std::optional<Error> error;
    if (!run_on(fabric_, batch.shard, command::remove_quarantined(batch.id, ids, error)))
      return stopping();
    if (error) return *error;
    if (Result<> stored = commit_on(fabric_, batch.shard); !stored) return stored;
  }
  return {};
}

}  // namespace switchyard
