#include "dataplane/streaming/named_owner.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/streaming/named_subscriptions.h"

namespace switchyard {
namespace {

// With the waits for a review and a commit, the stored cursor lags by under a second.
constexpr Duration kCursorPeriod = std::chrono::milliseconds(400);
constexpr Duration kBusyReviewPeriod = std::chrono::milliseconds(50);
constexpr Duration kQuietReviewPeriod = std::chrono::milliseconds(250);
// Each turn that dead-letters writes the whole cursor, so those turns are paced to 20 MB/s of it.
constexpr Duration kPauseForEachCursorByte = std::chrono::nanoseconds(50);
constexpr std::size_t kSmallCursor = 4 * kKiB;

stream::MemoryLimits limits_for(const Pool& pool) {
  stream::MemoryLimits limits;
  limits.payload_bytes = std::min(limits.payload_bytes, pool.budget() / 16);
  limits.ahead_bytes = limits.payload_bytes / 4;
  return limits;
}

}  // namespace

NamedOwner::NamedOwner(Runtime& runtime, Commits& commits, StateLog& state_log,
                       MetadataStore& metadata, Recovery& recovery, PublishPolicy& policy,
                       TransactionalOutbox& transactions, Replication* const& replication,
                       NamedSubscriptions& named, std::shared_ptr<const stream::Stream> stream,
                       std::shared_ptr<const stream::Subscription> subscription,
                       const stream::Cursor* cursor)
    : dispatcher({runtime.pool, *this, std::move(stream), std::move(subscription),
                  stream::Scrambler{runtime.fabric.settings.seed}(state_log.take_serial()),
                  limits_for(runtime.pool), runtime.now, runtime.wall_of(runtime.now)}),
      letters(runtime, commits, recovery, policy, transactions, dispatcher), runtime_(runtime),
      commits_(commits), metadata_(metadata), replication_(replication), named_(named) {
  if (cursor != nullptr) dispatcher.restore(*cursor);
}

std::optional<stream::ConsumerId> NamedOwner::join(const record::Join& join) {
  const std::optional<stream::ConsumerId> consumer = dispatcher.join(join.credit);
  if (consumer) {
    members_.resize(std::max<std::size_t>(members_.size(), *consumer + 1));
    members_[*consumer] = join.member;
  }
  using Is = record::ConsumerStatus::Is;
  named_.send(join.member.shard,
              record::ConsumerStatus{
                  join.member, {id(), consumer.value_or(0)}, consumer ? Is::member : Is::full});
  return consumer;
}

void NamedOwner::advance() {
  const Instant now = runtime_.now;
  if (runtime_.fabric.is_shutting_down()) return write_cursor();
  const bool is_reviewed = now >= reviewed_ + kBusyReviewPeriod;
  const bool is_busy = timer_.is_set();
  if (is_reviewed) review();
  waits_to_dead_letter_ = false;
  do {
    pulls.grant();
    dispatcher.advance();
  } while (pulls.finish(now));
  if (has_dead_lettered_ || now >= stored_ + kCursorPeriod) write_cursor();

  Instant next = std::min({dispatcher.next_deadline(), pulls.next_deadline(now),
                           reviewed_ + (is_busy ? kBusyReviewPeriod : kQuietReviewPeriod)});
  if (waits_to_dead_letter_)
    next = std::min(next, std::max(next_dead_letter_, now + std::chrono::milliseconds(1)));
  runtime_.set_timer(timer_, TimerKind::named, id(), next);
}

void NamedOwner::store() {
  write_cursor();
  review();
}

// While the disk is failing, cursors would only pile up in memory.
void NamedOwner::write_cursor() {
  if (!dispatcher.has_changed() || !commits_.is_well()) return;
  const std::string cursor = dispatcher.take_cursor().encode();
  replication_ ? replication_->store_cursor(id(), cursor) : metadata_.set(id(), cursor);
  stored_ = runtime_.now;
  if (std::exchange(has_dead_lettered_, false) && cursor.size() > kSmallCursor)
    next_dead_letter_ =
        runtime_.now + kPauseForEachCursorByte * static_cast<Duration::rep>(cursor.size());
  letters.release_redriven();
}

void NamedOwner::review() {
  reviewed_ = runtime_.now;
  letters.review();
  dispatcher.review();
}

void NamedOwner::fetch(const stream::Fetch& fetch) {
  const stream::Stream& stream = dispatcher.stream();
  const std::size_t to = fetch.source == stream::kDeadLetters
                             ? runtime_.index
                             : stream.shard_of(fetch.source, runtime_.fabric.shards());
  named_.send(to, record::Fetch{fetch, id(), stream.id});
}

void NamedOwner::lease(stream::ConsumerId consumer, stream::DeliveryTag tag, std::uint32_t attempt,
                       const stream::MessageRef& message) {
  if (consumer == stream::kPuller) return pulls.take(tag, attempt, message, runtime_.now);
  const MemberId& member = members_[consumer];
  named_.send(member.shard,
              record::Lease{member,
                            {id(), consumer},
                            tag,
                            message.offset,
                            message.time,
                            attempt,
                            static_cast<std::uint16_t>(message.partition),
                            message.version},
              message.packet);
}

void NamedOwner::report_stalled(stream::ConsumerId consumer) {
  SWITCHYARD_ASSERT(consumer != stream::kPuller && consumer < members_.size());
  const MemberId& member = members_[consumer];
  named_.send(member.shard, record::ConsumerStatus{
                                member, {id(), consumer}, record::ConsumerStatus::Is::stalled});
}

std::uint64_t NamedOwner::dead_letters_end() {
  const log::Log* const log = letters.log();
  return log != nullptr ? log->end().offset : 0;
}

bool NamedOwner::add_dead_letter(const stream::MessageRef& message, std::uint32_t attempts,
                                 stream::Outcome last) {
  waits_to_dead_letter_ =
      runtime_.now < next_dead_letter_ || !letters.add({message, attempts, last});
  has_dead_lettered_ |= !waits_to_dead_letter_;
  return !waits_to_dead_letter_;
}

void NamedOwner::note_expired() { runtime_.stats[DropCause::expired].add(); }

}  // namespace switchyard
