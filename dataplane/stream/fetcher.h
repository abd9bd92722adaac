// Fetches a subscription's unread messages into its `PendingSet`, while that has room. After a
// stream has gained partitions, an ordered subscription finishes all earlier messages before it
// reads later ones. The owning shard's thread only.
#pragma once

#include <deque>

#include "dataplane/stream/pending_set.h"

namespace switchyard::stream {

// One log that the subscription reads: a partition, or its dead letters.
struct FetchSource : Hook<FetchSource> {
  SourceId id = 0;
  LogLocation head;                   // The first message that has not been looked at.
  std::optional<WallTime> head_time;  // At or shortly before that message's.
  std::uint64_t end = 0;              // The log's end, as of the last answer.
  std::uint64_t first = 0;            // The first offset that retention has left.
  std::uint32_t fetch = 0;            // The serial of the fetch in flight, or 0.
  Instant paused_until;
  SeekMark seeks;
};

class Fetcher {
 public:
  Fetcher(Context& context, Consumers& consumers, PendingSet& pending_set);

  FetchSource& source(SourceId id) { return id == kDeadLetters ? dead_ : partitions_[id]; }
  const std::deque<FetchSource>& partitions() const { return partitions_; }
  const FetchSource& dead() const { return dead_; }
  const LogLocation& redriven() const { return redriven_; }

  // Call after the definition has changed, or any head has been moved.
  void reconsider();
  void move_head(SourceId id, const LogLocation& head);
  // An offset outside the partition stands for the nearer end.
  void seek(SourceId partition, std::uint64_t offset);
  void redrive(const LogLocation& end);
  // Call before the `redrive` that reaches past these letters. False if it has too many purges.
  bool pass_over(const Cursor::Purge& purge);
  const std::vector<Cursor::Purge>& purged() const { return purged_; }
  std::uint64_t purged_unread() const;

  // Whether a seek has superseded this redriven dead letter.
  bool is_covered(std::uint64_t letter, const MessageRef& message) const {
    return message.partition < partitions_.size() &&
           partitions_[message.partition].seeks.covers(letter, message.offset);
  }
  // Whether it may be a dead letter already. Only a seek can give a message twice.
  bool may_be_dead(const MessageRef& message) const {
    return message.partition < partitions_.size() &&
           message.offset < partitions_[message.partition].seeks.read_until;
  }

  // Asks for what there is room for. `may_look_ahead` is false while a consumer waits for a reread.
  void plan(bool may_look_ahead);
  void receive(const Fetch& fetch, const log::Reading& reading, SourceState state);
  // Counts what lies before `first` as lost, if the head has not passed it.
  void skip_to(FetchSource& source, std::uint64_t first);

  // Whether an answer is on its way that may bring messages.
  bool is_reading() const;
  Instant next_deadline() const;
  // False when what has just been read should be delivered first.
  bool may_read_ahead();
  bool has_room_to_read() const { return pending_set_.size() < most_tracked(); }
  bool has_room_to_admit() const {
    return pending_set_.size() < most_tracked() / 8 + most_tracked();
  }
  std::uint32_t next_serial() { return ++serial_ != 0 ? serial_ : ++serial_; }

 private:
  std::size_t most_tracked() const;
  bool is_short(const PendingSet::Totals& totals) const;
  std::uint64_t limit_of(const FetchSource& source) const;
  void skip_purged();
  void count_growths_done();
  void list(FetchSource& source);
  void list_all();
  void pause(FetchSource& source, Duration time);
  bool wants_more(const FetchSource& source);
  void ask(FetchSource& source, Fetch::Purpose purpose);
  void fall_back(FetchSource& source, std::uint64_t end);
  bool admit(FetchSource& source, const LogLocation& location, const MessageRef& message,
             const mqtt::Publish& fields, bool has_room);

  Context& context_;
  Consumers& consumers_;
  PendingSet& pending_set_;
  std::deque<FetchSource> partitions_;
  FetchSource dead_;
  LogLocation redriven_;
  std::vector<Cursor::Purge> purged_;  // Purged ranges that the dead letters' head has not passed.
  // Each source is on one of these, unless it awaits an answer, is paused or has reached its limit.
  List<FetchSource, FetchSource> at_end_;
  List<FetchSource, FetchSource> undated_;
  List<FetchSource, FetchSource> behind_;
  std::size_t growths_done_ = 0;  // Growths whose earlier messages are all finished.
  std::size_t reads_ = 0;
  std::uint32_t serial_ = 0;
  Instant next_listing_ = Instant::max();
  bool may_look_ahead_ = true;
  bool is_window_full_ = false;
};

// The id of a key's chain. The same in every run.
std::uint64_t chain_of_key(Bytes key);

}  // namespace switchyard::stream
