#include "dataplane/streaming/named_owner.h"

#include "dataplane/delivery/transactional_outbox.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/recovery.h"
#include "dataplane/routing/publish_policy.h"
#include "dataplane/streaming/named_subscriptions.h"

namespace switchyard {
namespace {

// With the wait for a review and for a commit, this stays under a second.
constexpr Duration kPlacePeriod = std::chrono::milliseconds(400);
constexpr Duration kBusyReviewPeriod = std::chrono::milliseconds(50);
constexpr Duration kQuietReviewPeriod = std::chrono::milliseconds(250);
// Each turn with dead letters writes the whole place, so those turns are kept to 20 MB/s of it.
constexpr Duration kRestForEachPlaceByte = std::chrono::nanoseconds(50);
constexpr std::size_t kSmallPlace = 4 * kKiB;

stream::Bounds bounds_for(const Pool& pool) {
  stream::Bounds bounds;
  bounds.payload_bytes = std::min(bounds.payload_bytes, pool.budget() / 16);
  bounds.ahead_bytes = bounds.payload_bytes / 4;
  return bounds;
}

}  // namespace

NamedOwner::NamedOwner(Runtime& runtime, Commits& commits, StateLog& state_log,
                       MetadataStore& metadata, Recovery& recovery, PublishPolicy& policy,
                       TransactionalOutbox& transactions, Replication* const& replication,
                       NamedSubscriptions& named, std::shared_ptr<const stream::Stream> stream,
                       std::shared_ptr<const stream::Subscription> subscription,
                       const stream::Place* place)
    : dispatcher({runtime.pool, *this, std::move(stream), std::move(subscription),
                  stream::Scrambler{runtime.fabric.settings.seed}(state_log.take_serial()),
                  bounds_for(runtime.pool), runtime.now, runtime.wall_of(runtime.now)}),
      letters(runtime, commits, recovery, policy, transactions, dispatcher), runtime_(runtime),
      commits_(commits), metadata_(metadata), replication_(replication), named_(named) {
  if (place != nullptr) dispatcher.restore(*place);
}

std::optional<stream::ConsumerId> NamedOwner::join(const record::Join& join) {
  const std::optional<stream::ConsumerId> consumer = dispatcher.join(join.credit);
  if (consumer) {
    seats_.resize(std::max<std::size_t>(seats_.size(), *consumer + 1));
    seats_[*consumer] = join.seat;
  }
  using Is = record::Standing::Is;
  named_.send(
      join.seat.shard,
      record::Standing{join.seat, {id(), consumer.value_or(0)}, consumer ? Is::member : Is::full});
  return consumer;
}

void NamedOwner::advance() {
  const Instant now = runtime_.now;
  if (runtime_.fabric.is_shutting_down()) return write_place();
  const bool is_reviewed = now >= reviewed_ + kBusyReviewPeriod;
  const bool is_busy = timer_.is_set();
  if (is_reviewed) review();
  waits_to_bury_ = false;
  do {
    pulls.grant();
    dispatcher.advance();
  } while (pulls.finish(now));
  if (has_buried_ || now >= stored_ + kPlacePeriod) write_place();

  Instant next = std::min({dispatcher.next_deadline(), pulls.next_deadline(now),
                           reviewed_ + (is_busy ? kBusyReviewPeriod : kQuietReviewPeriod)});
  if (waits_to_bury_)
    next = std::min(next, std::max(next_burial_, now + std::chrono::milliseconds(1)));
  runtime_.set_timer(timer_, TimerKind::named, id(), next);
}

void NamedOwner::store() {
  write_place();
  review();
}

// A disk in trouble would only heap places up in memory.
void NamedOwner::write_place() {
  if (!dispatcher.has_changed() || !commits_.is_well()) return;
  const std::string place = dispatcher.take_place().encode();
  replication_ ? replication_->store_place(id(), place) : metadata_.set(id(), place);
  stored_ = runtime_.now;
  if (std::exchange(has_buried_, false) && place.size() > kSmallPlace)
    next_burial_ = runtime_.now + kRestForEachPlaceByte * static_cast<Duration::rep>(place.size());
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

void NamedOwner::lease(stream::ConsumerId consumer, stream::Ticket ticket, std::uint32_t attempt,
                       const stream::Parcel& message) {
  if (consumer == stream::kPuller) return pulls.take(ticket, attempt, message, runtime_.now);
  const SeatAddress& seat = seats_[consumer];
  named_.send(seat.shard,
              record::Lease{seat,
                            {id(), consumer},
                            ticket,
                            message.offset,
                            message.time,
                            attempt,
                            static_cast<std::uint16_t>(message.partition),
                            message.version},
              message.packet);
}

void NamedOwner::dismiss(stream::ConsumerId consumer) {
  const SeatAddress& seat = seats_[consumer];
  named_.send(seat.shard, record::Standing{seat, {id(), consumer}, record::Standing::Is::stalled});
}

std::uint64_t NamedOwner::letters_end() {
  const log::Log* const log = letters.log();
  return log != nullptr ? log->end().offset : 0;
}

bool NamedOwner::bury(const stream::Parcel& message, std::uint32_t attempts, stream::Outcome last) {
  waits_to_bury_ = runtime_.now < next_burial_ || !letters.add({message, attempts, last});
  has_buried_ |= !waits_to_bury_;
  return !waits_to_bury_;
}

void NamedOwner::note_expired() { runtime_.stats[DropCause::expired].add(); }

}  // namespace switchyard
