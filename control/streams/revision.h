// An edited copy of the streams' snapshot. An edit that cannot be made throws a Refusal. One
// thread.
#pragma once

#include <map>

#include "control/store/entries.h"
#include "control/streams/snapshot.h"

namespace switchyard {

// By path.
struct StreamDifference {
  ChangedNames spaces;
  ChangedNames streams;
  ChangedNames subscriptions;

  bool empty() const { return spaces.empty() && streams.empty() && subscriptions.empty(); }
};

class StreamRevision {
 public:
  using Locate = std::function<stream::Offsets(const stream::Stream&, const StreamPosition&)>;

  // `base` must outlast the last edit and `record_growth`.
  explicit StreamRevision(const StreamSnapshot& base);
  // `locate` finds where a new subscription to a stream of `base` starts. Without it, that is at 0.
  void locate_with(Locate locate) { locate_ = std::move(locate); }

  void set_space(NamespaceDraft draft);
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
  void restore_last_id(std::uint32_t id) { snapshot_->directory.last_id = id; }

  const StreamDifference& difference() const { return difference_; }
  // For the audit trail.
  std::vector<std::string> summary() const;
  std::shared_ptr<const StreamSnapshot> snapshot() const { return snapshot_; }

 private:
  // False when it is the same as before.
  bool define(StreamDefinition definition, ChangedNames& names);
  void undefine(const std::string& path, ChangedNames& names);
  std::uint32_t take_id();
  stream::Stream& own(stream::StreamId id);
  void adopt(stream::Stream stream);
  void put(stream::Stream stream, std::uint32_t partitions);
  void put(const std::string& path, stream::Subscription subscription);

  const StreamSnapshot& base_;
  Locate locate_;
  std::shared_ptr<StreamSnapshot> snapshot_;
  std::map<stream::StreamId, stream::Stream*> own_;  // Those that `base_` does not share.
  std::vector<const stream::Stream*> growing_;
  StreamDifference difference_;
};

}  // namespace switchyard
