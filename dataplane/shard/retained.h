// The owner's side of retained messages: it keeps those whose topics hash to this shard, and scans
// them for any shard's new subscribers. One shard's thread only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/pooled.h"
#include "dataplane/durable/records.h"
#include "dataplane/session/run.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class Retained {
 public:
  explicit Retained(Shard& shard);

  // Stamps a message that was published on this shard, and sends it to its topic's owner.
  // Other nodes get it too, and with its `routes` they also give it to their subscribers.
  void keep(const Run& run, Bytes topic, const AckToken& token,
            std::optional<std::span<const matcher::Value>> routes = {}, bool has_views = false);
  // For one that another node has stamped.
  void keep_foreign(const Run& run, durable::record::Stamp stamp, const AckToken& token);
  durable::record::Stamp portable(Stamp stamp) const;
  // Without a message, it is a removal. Only a cluster needs those.
  void write_snapshot(Bytes topic, const Message& message, Stamp stamp);
  void receive(const record::Retain& retain, Bytes bytes);

  // A scan waits until the inbox has been drained, so that it sees all that its barrier covered.
  void defer_scan(Bytes request) { scans_.emplace_back(request); }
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
  // Of the topic's value, or for a reference topic of its source.
  Author author_of(Bytes topic) const;
  // Sets or removes a reference topic's value, which is not stored with the real ones. Gives the
  // old one.
  Message put_reference(Bytes topic, Message message);
  // The empty retained message for a topic.
  Message removal_of(Bytes topic, mqtt::Qos qos = mqtt::Qos::at_most_once);

  const RetainedStore& store() const { return store_; }
  void restore(Bytes topic, Message message, durable::record::Stamp stamp, Bytes author = {});

 private:
  using Outcome = RetainedStore::Outcome;
  // A topic with values that wait for their views before they are written.
  struct Unwritten {
    explicit Unwritten(Pool& pool) : behind(pool) {}

    PooledList<AckToken> behind;  // The aggregators of all but the first. Each is owed a result.

    Stamp written;  // The latest meanwhile.
  };

  Stamp own(durable::record::Stamp stamp) const;
  void send_to_owner(const Run& run, Bytes topic, Stamp stamp, const AckToken& token,
                     bool has_views);
  void take(const record::Retain& retain, Bytes packet, const Author& author);
  void write_value(Bytes packet, mqtt::Version version, Instant expires, Stamp stamp,
                   const Author& author);
  std::optional<Outcome> put(const record::Retain& retain, Bytes topic, Bytes packet,
                             const Author& author);
  void pass_to_views(const record::Retain& retain, Bytes packet, const Author& author, Bytes views);
  void write(const record::Retain& retain, Bytes packet, Instant expires, const Author& author);
  void let_next_be_written(Bytes topic);
  void answer_publisher(const AckToken& token, Bytes topic, mqtt::Fault fault);
  void answer(Bytes bytes);

  Shard& shard_;
  RetainedStore store_;
  PooledTextMap<Unwritten> unwritten_;
  Instant last_stamp_;
  std::vector<std::string> scans_;  // Each shard has a bounded number under way.
  std::vector<matcher::Key> keys_;
};

}  // namespace switchyard
