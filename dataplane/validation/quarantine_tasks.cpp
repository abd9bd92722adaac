#include "dataplane/validation/quarantine_tasks.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/validation/quarantine.h"

namespace switchyard {
namespace {

// Reads the last committed segment of a batch, over several turns. A read that is under way keeps
// it alive, since a shard that stops destroys its tasks first.
class BatchReader : public std::enable_shared_from_this<BatchReader> {
 public:
  explicit BatchReader(durable::Serial batch) : batch_(batch) {}

  Progress advance(Commits& commits, Quarantine& quarantine);
  // The rest hold once it is done.
  bool has_gone() const { return log_ == nullptr; }
  bool is_up_to_date() const { return log_->end().position == end_; }
  void start_again() { *this = BatchReader(batch_); }

  std::string entries;
  std::optional<Error> error;

 private:
  void find_segment();
  void take(const log::Reading& reading);

  durable::Serial batch_;
  log::Log* log_ = nullptr;
  std::optional<log::Ticket> ticket_;
  std::optional<std::uint64_t> segment_;
  log::Point next_;
  std::uint64_t end_ = 0;
  bool is_reading_ = false;
};

Progress BatchReader::advance(Commits& commits, Quarantine& quarantine) {
  if (is_reading_) return Progress::waiting;
  const auto found = quarantine.batches().find(batch_);
  // It has been removed, or rewritten and trimmed, since the read began.
  if (found == quarantine.batches().end() ||
      (segment_ && found->second.log->start().position > *segment_))
    start_again();
  if (found == quarantine.batches().end()) return Progress::done;
  log_ = found->second.log;
  log::Storage& storage = commits.storage;
  if (!ticket_) ticket_ = storage.request_commit();
  if (!storage.is_committed(*ticket_) && commits.is_well()) return Progress::waiting;
  if (!segment_) find_segment();
  if (error || next_.position >= end_) return Progress::done;
  is_reading_ = true;
  storage.read(*log_, next_, Quarantine::kBatchBytes,
               [self = shared_from_this()](const log::Reading& reading) { self->take(reading); });
  return Progress::working;
}

void BatchReader::find_segment() {
  const std::uint64_t committed = log_->committed().position;
  next_ = log_->start();
  for (const log::Point& segment : log_->segments()) {
    if (segment.position < committed) next_ = segment;
  }
  segment_ = next_.position;
  end_ = committed;
}

void BatchReader::take(const log::Reading& reading) {
  is_reading_ = false;
  next_ = reading.next;
  if (!reading.damage.empty()) error = Error{reading.damage};
  for (const log::Frame& frame : reading.frames) {
    if (!frame.is_gap()) entries.append(frame.body);
  }
}

}  // namespace

Task query::quarantine_batches(std::vector<QuarantineBatch>& found) {
  return [&](Runtime& runtime, Quarantine& quarantine) {
    for (const auto& [id, batch] : quarantine.batches())
      found.push_back({id, batch.log->name().part, runtime.index});
  };
}

Task query::quarantined(durable::Serial batch, std::string& entries, std::optional<Error>& error) {
  return [batch, &entries, &error, reader = std::make_shared<BatchReader>(batch)](
             Commits& commits, Quarantine& quarantine) {
    if (const Progress progress = reader->advance(commits, quarantine); progress != Progress::done)
      return progress;
    entries = std::move(reader->entries);
    error = reader->error;
    // A repair has left only gaps, which no removal would ever reach.
    if (entries.empty() && !error && !reader->has_gone() && reader->is_up_to_date())
      quarantine.rewrite(batch, {}, 0);
    return Progress::done;
  };
}

Task command::remove_quarantined(durable::Serial batch, const std::set<durable::Serial>& ids,
                                 std::optional<Error>& error) {
  return [batch, &ids, &error, reader = std::make_shared<BatchReader>(batch)](
             Commits& commits, Quarantine& quarantine) {
    quarantine.close(batch);
    if (const Progress progress = reader->advance(commits, quarantine); progress != Progress::done)
      return progress;
    error = reader->error;
    if (error || reader->has_gone()) return Progress::done;
    if (!reader->is_up_to_date() && commits.is_well()) {
      reader->start_again();
      return Progress::working;
    }
    std::string others;
    std::uint32_t count = 0;
    Bytes rest = reader->entries;
    const char* start = rest.data();
    for (QuarantineEntry entry; entry.take_from(rest); start = rest.data()) {
      if (ids.contains(entry.id)) continue;
      others.append(start, rest.data());
      ++count;
    }
    // A whole batch can go even from a full disk.
    if (!reader->is_up_to_date() || (count != 0 && !commits.takes({}, others.size()))) {
      error = Error{kDiskFault.detail};
    } else if (others.size() != reader->entries.size()) {
      quarantine.rewrite(batch, others, count);
    }
    return Progress::done;
  };
}

}  // namespace switchyard
