// Keeps the retained values that may cross equal at all sites. For each such topic it stores the
// latest value or removal with its version, and what this broker is known to hold. The links'
// thread only.
//
// A record changes in three ways: a retained message passes through, a neighbour sends its own
// record, or `RetainedWatch` finds that the broker holds something new. Each endpoint sends the
// records in the order of their numbers, behind its spool, so a record never overtakes its own
// message.
#pragma once

#include "control/links/endpoints/endpoint.h"
#include "control/links/spool/retained_record.h"

namespace switchyard::links {

class RetainedTable {
 public:
  // A removal is remembered this long, and until every neighbour has had it.
  static constexpr std::chrono::days kRemovalLife{7};

  explicit RetainedTable(Site& site);

  // Whether any link may export or import the topic's value.
  bool follows(Bytes topic) const;
  RetainedRecord find(Bytes topic);
  void store(const RetainedRecord& record);
  // Renumbers the record as the newest, so that `endpoint` sends it even if it already has.
  void send_again(RetainedRecord record, const LinkEndpoint& endpoint);
  Number last_number() const { return last_number_; }
  // Returns the next few records after `cursor`, and advances it.
  std::vector<RetainedRecord> take_after(Number& cursor);

  // For a retained message that is about to be offered to the endpoints `onward`. It gets a version
  // if it has none, and loses its retain flag if a later one is known.
  void pass(LinkEndpoint& from, LinkEnvelope& envelope, const std::vector<EndpointId>& onward);
  // Applies a record that a neighbour sent.
  void merge(LinkEndpoint& from, LinkEnvelope envelope);

  // These are for a message with a version that is leaving a spool.
  bool keeps_flag(const LinkEndpoint& endpoint, const LinkEnvelope& envelope, bool is_repeat);
  void note_published(Bytes topic, ValueVersion version, std::optional<std::uint64_t> digest);
  // True if a removal must go in its place.
  bool note_expired(LinkEndpoint& endpoint, const LinkEnvelope& envelope);

  // For a value that the local broker holds. `differs` says whether `take_local` would change it.
  bool differs(const RetainedQuery::Value& value);
  void take_local(const RetainedQuery::Value& value, bool is_recent);

 private:
  bool may_leave(Bytes topic) const;
  bool is_obsolete(const RetainedRecord& record) const;
  ValueVersion next_version(const RetainedRecord& record, WallTime time) const;
  void replace(RetainedRecord& record, const LinkEnvelope& envelope, const LinkEndpoint& from);
  void publish_locally(const RetainedRecord& record);

  Site& site_;
  Number last_number_;
};

}  // namespace switchyard::links
