#include "dataplane/ownership/partition_loader.h"

namespace switchyard::cluster {

namespace {

constexpr std::size_t kReplayPiece = 512 * kKiB;
constexpr std::size_t kLoadEffortATurn = 4096;  // In sessions, subscriptions and messages.

}  // namespace

bool PartitionLoader::advance() {
  if (is_reading_ || !fault_.empty() || !log_.is_replicated(end_)) return false;
  if (stage_ == Stage::making) return make_sessions();
  if (next_.position < end_) {
    if (!commits_.storage.is_congested()) read();
    return false;
  }
  if (std::exchange(stage_, Stage::copying) == Stage::replaying) open_copies();
  if (needs_another_pass()) {
    next_ = log_.state_log.log().start();
  } else {
    stage_ = Stage::making;
    next_session_ = state_.sessions.begin();
    log_.state_log.open(
        std::max(state_.last_serial, durable::first_serial_of_partition(log_.group.part)));
  }
  return advance();
}

void PartitionLoader::read() {
  is_reading_ = true;
  commits_.storage.read(log_.state_log.log(), next_, kReplayPiece,
                        [life = std::weak_ptr(life_)](const log::Reading& reading) {
                          if (const std::shared_ptr<PartitionLoader*> alive = life.lock())
                            (*alive)->take(reading);
                        });
}

void PartitionLoader::take(const log::Reading& reading) {
  is_reading_ = false;
  fault_ = reading.damage;
  next_ = reading.next;
  for (const log::Frame& frame : reading.frames) {
    if (stage_ == Stage::copying) {
      copy_items(frame);
    } else if (const char* const fault = state_.replay(frame)) {
      fault_ = fault;
    }
  }
  state_.large_messages.clear();
  log_.wake();
}

void PartitionLoader::open_copies() {
  for (const auto& [serial, session] : state_.sessions) {
    const durable::Serial id = session.backlog.log;
    const auto end = state_.spill_ends.find(id);
    if (end != state_.spill_ends.end() && session.backlog.offset < end->second)
      copies_[id] = {backlog_logs_.open_copy(session, log_.store), session.backlog.offset,
                     end->second};
  }
}

// A snapshot writes a backlog's older items among its newer ones, so these need a second pass. A
// pass that finds nothing has met a gap, which only a repair leaves.
bool PartitionLoader::needs_another_pass() {
  const bool has_copied = std::exchange(has_copied_, false);
  bool is_needed = false;
  for (auto& [id, copy] : copies_) {
    if (const std::uint64_t resume =
            std::min(std::exchange(copy.least_skipped, UINT64_MAX), copy.end);
        !has_copied) {
      runtime_.stats[DropCause::damaged].add(resume - copy.next);
      copy.backlog->base += resume - std::exchange(copy.next, resume);
    }
    is_needed |= copy.next < copy.end;
  }
  return is_needed;
}

// The replay has checked the records.
void PartitionLoader::copy_items(const log::Frame& frame) {
  std::vector<std::pair<durable::record::Message, Bytes>> messages;
  for (durable::record::Reader reader(frame.is_gap() ? Bytes() : frame.body); reader.next();) {
    Bytes tail;
    durable::record::Spill spill;
    if (durable::record::Message head; reader.is(head, tail)) messages.emplace_back(head, tail);
    const auto found =
        reader.is(spill, tail) ? copies_.find(durable::Serial{spill.backlog}) : copies_.end();
    if (found == copies_.end() || spill.terms.message > messages.size()) continue;
    Copy& copy = found->second;
    if (spill.offset > copy.next)
      copy.least_skipped = std::min(copy.least_skipped, std::uint64_t{spill.offset});
    if (spill.offset != copy.next) continue;
    const auto& [head, packet] = messages[messages.size() - spill.terms.message];
    backlogs_.append(*copy.backlog, head, packet, spill.terms);
    ++copy.next;
    has_copied_ = true;
  }
}

bool PartitionLoader::make_sessions() {
  for (std::size_t effort = 0; next_session_ != state_.sessions.end() && effort < kLoadEffortATurn;
       ++next_session_) {
    const durable::StoredSession& stored = next_session_->second;
    auto copy = copies_.extract(durable::Serial{stored.backlog.log});
    session_recovery_.load(stored, log_.store, copy ? std::move(copy.mapped().backlog) : nullptr);
    effort += 1 + stored.subscriptions.size() + stored.queue.size();
  }
  session_recovery_.forget_messages();
  log_.wake();
  return next_session_ == state_.sessions.end();
}

void PartitionLoader::abandon() {
  for (auto& [id, copy] : std::exchange(copies_, {})) backlog_logs_.close(std::move(copy.backlog));
}

}  // namespace switchyard::cluster
