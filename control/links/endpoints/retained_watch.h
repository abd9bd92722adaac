// Compares the broker's retained values with the links' table: those that have changed, and all of
// them at the start and when an endpoint changes. The links' thread only.
//
// It goes in rounds. A value that differs may yet arrive as a message in the links' own session, so
// a marker is sent through that session first. A topic that is touched meanwhile waits for the
// next.
#pragma once

#include <map>
#include <set>

#include "dataplane/api/link_gateway.h"

namespace switchyard::links {

class Site;

class RetainedWatch {
 public:
  explicit RetainedWatch(Site& site) : site_(site) {}

  // Gives the number of a scan that begins after the call.
  std::uint64_t request_scan() { return scans_wanted_ = scans_begun_ + 1; }
  bool has_scanned(std::uint64_t scan) const { return scans_done_ >= scan; }
  std::uint64_t scans_done() const { return scans_done_; }
  // Marks a topic whose value is changing, or may have changed.
  void touch(Bytes topic);
  void on_marker(Bytes payload) { has_marker_ |= payload == marker_; }

  // Call it only while the links' own session is subscribed. Gives when to call it again.
  Instant poll();
  // Ask after arming the doorbell.
  bool has_news() const { return query_ != nullptr && query_->shards_left == 0; }

 private:
  static constexpr std::size_t kMostChanged = 65'536;  // Past this, a scan finds them.
  static constexpr std::size_t kTopicsARound = 512;    // Of each kind.

  bool is_scanning() const { return scans_done_ != scans_begun_; }
  bool has_work() const;
  void begin_scan();
  void begin_round();
  void list_records();
  void on_query_done();
  void end_round();

  Site& site_;
  std::set<std::string, std::less<>> changed_;
  Instant next_round_;

  std::shared_ptr<RetainedQuery> query_;
  std::map<std::string, bool, std::less<>> asked_;  // And whether each has just changed.
  std::vector<RetainedQuery::Value> differing_;
  std::string marker_;  // While one is awaited.
  bool has_marker_ = false;
  Instant marker_sent_;

  std::uint64_t scans_wanted_ = 1;
  std::uint64_t scans_begun_ = 0;
  std::uint64_t scans_done_ = 0;
  Instant scan_began_;
  std::vector<std::optional<std::string>> cursors_;  // By shard.
  std::optional<std::string> last_record_;           // Nothing once all have been listed.
  std::vector<std::string> listed_;
};

}  // namespace switchyard::links
