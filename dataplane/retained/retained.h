// The owner's side of retained messages: it keeps those whose topics hash to this shard, and scans
// them for any shard's new subscribers. One shard's thread only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/pooled.h"
#include "dataplane/durable/records.h"
#include "dataplane/durable/state.h"
#include "dataplane/retained/fwd.h"
#include "dataplane/retained/records.h"
#include "dataplane/retained/retained_store.h"
#include "dataplane/routing/forwarding.h"

namespace switchyard {

// What the views need to know of retained messages.
class RetainedObserver {
 public:
  // On the publisher's shard, for a message that some view may select. It may fill in the record.
  virtual void note_sending(Bytes topic, ShardIndex owner, record::Retain& retain) = 0;
  // On the owner's shard. Nothing if a change to the topic does not concern the observer. Otherwise
  // `note_changed` gets these bytes back, and may add to the results that its token waits for.
  virtual std::optional<Bytes> interest_in(Bytes topic) = 0;
  virtual void note_changed(Bytes interest, const Message& value, const AckToken& token,
                            Fence fence) = 0;
  virtual void note_expired(Bytes topic, bool is_reference) = 0;

 protected:
  ~RetainedObserver() = default;
};

class Retained {
 public:
  Retained(Runtime& runtime, Commits& commits, StateLog& state_log, Receipts& receipts,
           Forwarding* const& forwarding, Authors& authors);

  // Null while there are no views.
  void set_observer(RetainedObserver* observer) { observer_ = observer; }

  // Stamps each message that was published on this shard, and sends it to its topic's owner. Other
  // nodes get it too, and give it to their subscribers.
  void keep(const Run& run, Routes routes, const Publisher& publisher, const AckToken& token);
  void prefetch(std::span<const Bytes> topics);
  // For one that another node has stamped.
  void keep_foreign(const Run& run, durable::record::RetainTimestamp stamp, const Author& author,
                    const AckToken& token, bool is_resync);
  // No stamp that this shard gives from now on is older.
  Stamp present() const;
  durable::record::RetainTimestamp portable(Stamp stamp) const;
  // The way back. It also moves this node's stamps past that one.
  Stamp own(durable::record::RetainTimestamp stamp) const;
  // Whether, since the last call, it has refused a change that other nodes may have taken, and so
  // may keep a value that they have replaced.
  bool take_refusal() { return std::exchange(has_refused_, false); }
  void forget_removals_before(Instant horizon) { store_.forget_before(horizon); }
  std::size_t forget_some() { return store_.forget_some() ? 1 : 0; }
  // Writes the values again from the topic `next` on, while there is time. True at the end.
  bool write_some(std::string& next, const std::function<bool()>& has_time);
  void receive(const record::Retain& retain, Bytes bytes);

  // A scan waits until the inbox has been drained, so that it sees all that its barrier covered.
  void defer_scan(Bytes request, ShardIndex from) { scans_.emplace_back(request, from); }
  std::size_t answer_scans();

  // One step of a scan of this shard's values. It is over when `cursor.filter` is 1.
  void scan(matcher::Key filter, ScanCursor& cursor,
            const std::function<void(const mqtt::Publish&)>& found);
  void scan_messages(matcher::Key filter, ScanCursor& cursor,
                     const std::function<void(const Message&)>& found);
  void sweep();

  // For topics that this shard owns. Empty without a value, and valid until the topic changes.
  Bytes payload_of(Bytes topic) const;
  bool has_real(Bytes topic) const { return store_.has_real(topic); }
  // Sets or removes a reference topic's value, which is not stored with the real ones. Gives the
  // old one.
  Message put_reference(Bytes topic, Message message);
  // The empty retained message for a topic.
  Message removal_of(Bytes topic, mqtt::Qos qos = mqtt::Qos::at_most_once);

  const RetainedStore& store() const { return store_; }
  void restore(const durable::State& state);

 private:
  using Outcome = RetainedStore::Outcome;
  // A topic with values that wait for their views before they are written.
  struct Unwritten {
    explicit Unwritten(Pool& pool) : behind(pool) {}

    PooledList<AckToken> behind;  // The aggregators of all but the first. Each is owed a result.

    Stamp written;  // The latest meanwhile.
  };

  void send_to_owner(Bytes packet, const mqtt::Publish& fields, record::Retain retain,
                     const Author& author, bool has_views);
  void take(const record::Retain& retain, Bytes packet, const mqtt::Publish& fields,
            const Author& author);
  void write_value(Bytes packet, mqtt::Version version, Instant expires, Stamp stamp,
                   const Author& author);
  std::optional<Outcome> put(const record::Retain& retain, Bytes packet,
                             const mqtt::Publish& fields, const Author& author);
  void pass_to_views(const record::Retain& retain, Bytes packet, const Author& author,
                     Bytes interest);
  void write(const record::Retain& retain, Bytes topic, Bytes packet, Instant expires,
             const Author& author);
  void let_next_be_written(Bytes topic);
  void answer_publisher(const AckToken& token, Bytes topic, mqtt::Fault fault);
  void answer(Bytes bytes, ShardIndex from);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  Receipts& receipts_;
  Forwarding* const& forwarding_;
  Authors& authors_;
  RetainedObserver* observer_ = nullptr;
  RetainedStore store_;
  PooledTextMap<Unwritten> unwritten_;
  Instant last_stamp_;
  bool has_refused_ = false;
  std::vector<std::pair<std::string, ShardIndex>>
      scans_;  // Each shard has a bounded number under way.
  std::vector<matcher::Key> keys_;
  std::vector<Bytes> own_topics_;
};

}  // namespace switchyard
