#include "dataplane/backlog/payload_logs.h"

#include "dataplane/backlog/backlog_logs.h"
#include "dataplane/durable/startup.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

constexpr std::uint64_t kPayloadLogBytes = 4 * kMiB;

}  // namespace

// An item is what a backlog's would be, so the same checks and tools serve both.
durable::record::Payload PayloadLogs::add(Audience audience, const durable::record::Message& head,
                                          Bytes packet) {
  log::Storage& storage = commits_.storage;
  durable::Serial& growing = growing_[audience];
  if (growing == 0) {
    growing = state_log_.take_serial();
    const log::Name name = durable::payload_log_name(growing);
    log::Log& log = audience.is_persistent ? storage.open(name) : storage.open_scratch(name);
    logs_[growing] = {.log = log.shared_from_this(), .audience = audience, .is_own = true};
  }
  const durable::Serial id = growing;
  Entry& entry = logs_.at(id);
  log::Log& log = *entry.log;
  const std::uint64_t before = log.bytes();
  const durable::record::Enqueue none{};
  put_record(
      put_record(storage.append(log, size_of(head, packet) + size_of(none), 1), head, packet),
      none);
  runtime_.stats[Stat::backlog_bytes].add(log.bytes() - before);

  const std::uint64_t offset = log.end().offset - 1;
  if (const std::uint64_t frame = log.end().position - log.growing_frame_bytes();
      frame != entry.frame.position)
    entry.frame = {frame, offset};
  if (log.bytes() >= std::min(kPayloadLogBytes, backlog_logs_.segment_bytes()))
    growing_.erase(audience);
  return {id, entry.frame.position, entry.frame.offset,
          static_cast<std::uint32_t>(offset - entry.frame.offset),
          static_cast<std::uint32_t>(packet.size())};
}

log::Log* PayloadLogs::find(durable::Serial id) const {
  const auto found = logs_.find(id);
  return found != logs_.end() ? found->second.log.get() : nullptr;
}

void PayloadLogs::release(durable::Serial id) {
  if (--logs_.at(id).holders != 0) return;
  Entry entry = std::move(logs_.extract(id).mapped());
  if (const auto growing = growing_.find(entry.audience);
      growing != growing_.end() && growing->second == id)
    growing_.erase(growing);
  if (entry.log == nullptr) return;
  if (entry.log->is_scratch()) return drop(*entry.log);
  // Until the commit, a crash would bring back the references.
  commits_.after([this, entry = std::move(entry)]() mutable {
    if (entry.is_own) unwanted_.push_back({entry.log, entry.restored});
    entry.restored.reset();
    sweep();
  });
}

void PayloadLogs::sweep() {
  std::erase_if(unwanted_, [&](const Unwanted& each) {
    if (!each.restored.expired()) return false;
    drop(*each.log);
    return true;
  });
}

void PayloadLogs::drop(log::Log& log) {
  runtime_.stats[Stat::backlog_bytes].subtract(log.bytes());
  commits_.storage.drop(log);
}

// Nothing is appended to these any more, so any shard can read their files.
void PayloadLogs::restore(
    const std::map<durable::Serial, std::shared_ptr<const log::Extent>>& logs) {
  for (const auto& [id, extent] : logs) {
    Entry& entry = logs_[id];
    log::Log* const own = commits_.storage.find(extent->name);
    entry.is_own = own != nullptr;
    entry.log =
        entry.is_own ? own->shared_from_this() : std::make_shared<log::Log>(runtime_.pool, *extent);
    entry.restored = extent;
    if (entry.is_own) runtime_.stats[Stat::backlog_bytes].add(own->bytes());
  }
}

}  // namespace switchyard
