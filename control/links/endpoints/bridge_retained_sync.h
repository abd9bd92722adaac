// Keeps retained values equal across a bridge, whose broker knows nothing of versions. The links'
// thread only.
//
// This site's values go first. Once the broker has taken them, the bridge subscribes again to get a
// snapshot of that broker's values, and takes those that differ. It does the same when a value from
// there may have crossed with one from here.
#pragma once

#include "control/links/config/definition.h"
#include "control/links/endpoints/retained_table.h"

namespace switchyard::links {

class BridgeRetainedSync {
 public:
  BridgeRetainedSync(Site& site, LinkEndpoint& endpoint, const Link& bridge);

  // Changes with the URL, and when the broker loses the session, so that all values go again.
  std::uint64_t token() const { return token_; }
  Number delivered() const { return delivered_; }
  bool has_scanned() const;

  void note_connected(bool has_session, bool is_v5);
  void note_taken(const std::string& topic, ValueVersion version);
  // Spools the next records. True when there is more to do at once.
  bool pump();
  // A subscription identifier with which to ask for a snapshot now, or 0.
  std::uint32_t begin_snapshot();
  // Takes a message with the retain flag. Under MQTT 3.1.1 only a snapshot's messages have it.
  void take(mqtt::Publish message, std::uint32_t subscription_id, bool is_v5);

 private:
  struct Checkpoint {
    Number spooled = 0;  // Once this message is settled, `record` is delivered.
    Number record = 0;
  };

  void renew_token();
  void advance_checkpoint();
  bool is_to_send(const RetainedRecord& record) const;
  bool is_unsettled(const RetainedRecord& record) const;

  Site& site_;
  LinkEndpoint& endpoint_;
  const std::string url_;
  const std::uint64_t scan_;
  std::uint64_t sessions_lost_ = 0;
  std::uint64_t token_ = 0;

  // The last record that was spooled, that was acknowledged, and that was so a tick or more ago.
  Number cursor_ = 0;
  Number delivered_ = 0;
  Number confirmed_ = 0;
  Number delivered_at_tick_ = 0;
  Instant tick_;
  std::optional<Checkpoint> checkpoint_;
  std::map<std::string, ValueVersion> taken_;  // Acknowledged lately, perhaps past `delivered_`.

  std::optional<Number> snapshot_after_;  // A snapshot is due after this record.
  Number before_snapshot_ = 0;            // `delivered_` when the snapshot was requested.
  bool is_after_scan_ = false;
  bool has_too_many_;
  std::size_t snapshot_size_ = 0;  // Under MQTT 3.1.1.
  std::uint32_t snapshot_id_ = 0;
  Instant next_snapshot_;
  Instant snapshot_ends_;
  std::set<std::uint64_t> in_snapshot_;  // The hashes of the snapshot's topics so far.
};

}  // namespace switchyard::links
