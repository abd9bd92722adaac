// A change to the streams that is being put together. One that cannot be made throws a Refusal.
// One thread.
#pragma once

#include "control/rules/revision.h"
#include "control/streams/book.h"

namespace switchyard {

// By path.
struct StreamDifference {
  Difference::Names spaces;
  Difference::Names streams;
  Difference::Names subscriptions;

  bool empty() const { return spaces.empty() && streams.empty() && subscriptions.empty(); }
};

class StreamRevision {
 public:
  using Locate = std::function<stream::Offsets(const stream::Stream&, const Place&)>;

  // `locate` is given only streams of `base`, which must outlast this.
  StreamRevision(const StreamBook& base, Locate locate);

  void set_space(SpaceDraft draft);
  void remove_space(const std::string& path);
  void set_stream(StreamDraft draft);
  void remove_stream(const std::string& path);
  void set_subscription(SubscriptionDraft draft);
  void remove_subscription(const std::string& path);
  // Removes nothing.
  void merge(StreamsDocument document);
  // After the last of those.
  void check_limits() const;

  // The streams of `base` that gain partitions. Each needs `record_growth` before it is stored.
  const std::vector<const stream::Stream*>& growing() const { return growing_; }
  void record_growth(stream::StreamId id, stream::Offsets next_offsets);

  // Puts back what the store holds, in place of a change. Streams come before their subscriptions.
  void restore_stream(StreamDraft draft, stream::StreamId id, std::vector<stream::Offsets> growths);
  void restore_subscription(SubscriptionDraft draft, stream::SubscriptionId id,
                            stream::Offsets start);
  // Its streams, if it has any, still imply it.
  void forget_space(const std::string& path);
  void restore_last_id(std::uint32_t id) { book_->directory.last_id = id; }

  const StreamDifference& difference() const { return difference_; }
  // For the audit trail.
  std::string summary() const;
  std::shared_ptr<const StreamBook> book() const { return book_; }

 private:
  // False when it is the same as before.
  bool define(Definition definition, Difference::Names& names);
  void undefine(const std::string& path, Difference::Names& names);
  std::uint32_t take_id();
  stream::Stream& own(stream::StreamId id);
  void adopt(stream::Stream stream);
  void put(stream::Stream stream, std::uint32_t partitions);
  void put(const std::string& path, stream::Subscription subscription);

  const StreamBook& base_;
  Locate locate_;
  std::shared_ptr<StreamBook> book_;
  std::map<stream::StreamId, stream::Stream*> own_;  // Those that `base_` does not share.
  std::vector<const stream::Stream*> growing_;
  StreamDifference difference_;
};

}  // namespace switchyard
