// The owner's side of retained messages: it keeps those whose topics hash to this shard, and scans
// them for any shard's new subscribers. One shard's thread only.
#pragma once

#include <string>
#include <vector>

#include "dataplane/session/run.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class Retained {
 public:
  explicit Retained(Shard& shard);

  // Stamps a message that was published on this shard, and sends it to its topic's owner.
  void keep(const Run& run, Bytes topic, const Origin& origin);
  void receive(const record::Retain& retain, Bytes packet);

  // A scan waits until the inbox has been drained, so that it sees all that its barrier covered.
  void defer_scan(Bytes request) { scans_.emplace_back(request); }
  std::size_t answer_scans();

  // One step of a scan of this shard's values. It is over when `cursor.filter` is 1.
  void scan(matcher::Key filter, ScanCursor& cursor,
            const std::function<void(const mqtt::Publish&)>& found);
  void sweep();

  void restore(Bytes topic, Message message);
  bool visit_some(std::string& from, const std::function<bool(const Message&)>& visit) const {
    return store_.visit_some(from, visit);
  }

 private:
  void answer(Bytes bytes);

  Shard& shard_;
  RetainedStore store_;
  Instant last_stamp_;
  std::vector<std::string> scans_;  // Each shard has a bounded number under way.
  std::vector<matcher::Key> keys_;
};

}  // namespace switchyard
