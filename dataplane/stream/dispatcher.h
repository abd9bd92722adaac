// One named subscription, as a state machine without I/O. It takes log frames, consumers, their
// acknowledgements and the time. It hands fetches, deliveries and dead letters to a
// `DispatcherHost`. The owning shard's thread only.
#pragma once

#include <span>

#include "dataplane/stream/cursor.h"
#include "dataplane/stream/dead_letter_index.h"
#include "dataplane/stream/leases.h"
#include "dataplane/stream/refetcher.h"

namespace switchyard::stream {

class Dispatcher {
 public:
  // It begins at the subscription's `start`.
  explicit Dispatcher(Context context);

  const Stream& stream() const { return *context_.stream; }
  const Subscription& subscription() const { return *context_.subscription; }

  // Whenever the time has moved, call `set_time` first, then any other methods, and `advance` last.
  void set_time(Instant now, WallTime wall);
  void advance();
  // When `advance` is due even if nothing else happens.
  Instant next_deadline() const;
  // A few times a second: follows retention, tidies up, and writes the gauge.
  void review();

  // Call before anything else.
  void restore(const Cursor& cursor);
  // Whether the cursor differs from the one last taken.
  bool has_changed() const { return context_.has_changed; }
  Cursor take_cursor();

  // The subscription's type must stay the same.
  void redefine(std::shared_ptr<const Stream> stream,
                std::shared_ptr<const Subscription> subscription);
  // An offset outside its partition means the nearer end. A seek also supersedes the partition's
  // redriven dead letters.
  void seek(std::span<const std::optional<std::uint64_t>> offsets);

  // Nothing when the subscription can take no other consumer.
  std::optional<ConsumerId> join(Credit credit) { return consumers_.join(credit); }
  // Begins a pull.
  bool grant_puller(Credit credit) {
    ++last_pull_;
    return consumers_.grant_puller(credit);
  }
  // The consumer's deliveries stay leased until they are settled, or their deadline passes.
  void leave(ConsumerId consumer) { consumers_.leave(consumers_[consumer]); }
  // False when that lease was no longer awaited.
  bool settle(ConsumerId consumer, DeliveryTag tag, Outcome outcome);

  void receive(const Fetch& fetch, const log::Reading& reading, SourceState state);
  // Whether an answer is on its way that may bring messages.
  bool is_reading() const { return refetcher_.is_reading() || fetcher_.is_reading(); }

  // Delivers the dead letters before `end` again.
  void redrive(const log::Point& end);
  // Discards them instead. False if too many earlier purges wait behind redriven ones.
  bool purge(const log::Point& end);
  // The dead letters before this have been redriven or purged.
  const LogLocation& redriven() const { return fetcher_.redriven(); }
  // The first dead letter that it may still read.
  std::uint64_t first_letter_needed() const;
  // The log of dead letters has dropped those before `first`.
  void note_first_letter(const log::Point& first);

 private:
  // A pull that has leases open.
  struct OpenPull {
    std::uint32_t live = 0;
    AckHistory history;
  };

  void expire_leases();
  void end_lease(Lease& lease, Outcome outcome);
  Blame blame_for(const Lease& lease, Outcome outcome);
  void withdraw(Pending& pending);
  void dead_letter_exhausted();
  bool is_still_wanted(Pending& pending);
  void drop_covered_letters();
  Consumer* serve_isolated_queue();
  void serve_own_queues(const Consumer* reserved);
  void serve_common_queue(const Consumer* reserved);
  void deliver(Pending& pending, Consumer& consumer);
  void follow_retention(FetchSource& source, std::uint64_t first);
  void write_gauge();

  Context context_;
  Consumers consumers_{context_};
  PendingSet pending_set_{context_, consumers_};
  Leases leases_{context_.seed};
  Fetcher fetcher_{context_, consumers_, pending_set_};
  Refetcher refetcher_{context_, pending_set_, fetcher_};
  DeadLetterIndex dead_letter_index_{context_, fetcher_};
  PooledMap<OpenPull> open_pulls_{context_.pool, context_.seed};
  std::uint32_t last_pull_ = 0;
  Instant idle_from_;
  bool has_unchecked_letters_ = false;
};

}  // namespace switchyard::stream
