#include "dataplane/validation/quarantine.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/values/quarantine_entry.h"

namespace switchyard {
namespace {

constexpr mqtt::Fault kQuarantineFull{
    mqtt::Reason::quota_exceeded,
    "the catalog rejects the message, and the quarantine has reached max_quarantine_size"};

}  // namespace

Quarantine::Quarantine(Runtime& runtime, Commits& commits, StateLog& state_log)
    : runtime_(runtime), commits_(commits), state_log_(state_log), storage_(commits.storage) {
  for (log::Log* const log : storage_.logs_of(log::Kind::quarantine)) {
    if (log->segments().empty()) {
      storage_.drop(*log);
      continue;
    }
    storage_.trim(*log, log->segments().back().position);
    recount(batches_[log->name().id] = {log});
  }
}

void Quarantine::keep(const catalog::Event& event, mqtt::Fault rejection,
                      const mqtt::Publish& message, Bytes client_id, const AckToken& token) {
  if (message.qos == mqtt::Qos::at_most_once) return;
  const AckToken own = token.for_one();
  runtime_.acks.expect(own);
  const mqtt::Fault fault = append(event, rejection, message, client_id, own);
  if (!fault) return commits_.report_after(own, {});
  if (own.awaits_results()) runtime_.acks.report(own, fault);
}

mqtt::Fault Quarantine::append(const catalog::Event& event, mqtt::Fault rejection,
                               mqtt::Publish message, Bytes client_id, const AckToken& token) {
  message.duplicate = false;
  message.packet_id = 1;
  const QuarantineEntry entry{next_id(),
                              runtime_.wall_of(runtime_.now).time_since_epoch().count(),
                              rejection.reason == mqtt::Reason::payload_format_invalid,
                              event.name,
                              client_id,
                              rejection.detail,
                              message};
  const std::size_t size = entry.size();
  if (mqtt::encoded_size(message, mqtt::Version::v5) > mqtt::kMaxPacketSize)
    return {mqtt::Reason::quota_exceeded, "the catalog rejects a message too large to be kept"};
  if (runtime_.fabric.total(Stat::quarantine_bytes) + size > runtime_.limits.max_quarantine_bytes)
    return kQuarantineFull;
  if (!commits_.takes(token, size)) return kDiskFault;

  if (growing_ == 0 || batches_.at(growing_).bytes + size > kBatchBytes) {
    growing_ = entry.id;
    batches_[growing_] = {&storage_.open({growing_, runtime_.index, log::Kind::quarantine})};
  }
  BatchLog& batch = batches_.at(growing_);
  entry.put_at(storage_.append(*batch.log, size, 1));
  recount(batch);
  runtime_.stats[Stat::quarantined].add();
  commits_.hold_if_congested(token.publisher);
  return {};
}

// The run, how many entries all shards have made in it, and the shard. So ids are in the order of
// arrival, even for a device that comes back to another shard under another client id.
durable::Serial Quarantine::next_id() const {
  constexpr int kShardBits = 10;
  return durable::first_serial(storage_.run(), 0) |
         runtime_.fabric.total(Stat::quarantined) << kShardBits | runtime_.index;
}

void Quarantine::close(durable::Serial batch) {
  if (growing_ == batch) growing_ = 0;
}

void Quarantine::rewrite(durable::Serial batch, Bytes entries, std::uint32_t count) {
  BatchLog& kept = batches_.at(batch);
  log::Log& log = *kept.log;
  if (count == 0) {
    runtime_.stats[Stat::quarantine_bytes].subtract(kept.bytes);
    batches_.erase(batch);
    storage_.drop(log);
    // A drop alone is committed at leisure. With a record, a caller can wait for it.
    return state_log_.write(durable::record::End{0});
  }
  log.roll();
  put(storage_.append(log, entries.size(), count), entries);
  recount(kept);
  commits_.after([this, batch, position = log.segments().back().position] {
    if (const auto still = batches_.find(batch); still != batches_.end())
      storage_.trim(*still->second.log, position);
  });
}

void Quarantine::recount(BatchLog& batch) {
  Counter& total = runtime_.stats[Stat::quarantine_bytes];
  const std::uint64_t bytes = batch.log->end().position - batch.log->segments().back().position;
  total.set(total.get() - std::exchange(batch.bytes, bytes) + bytes);
}

}  // namespace switchyard
