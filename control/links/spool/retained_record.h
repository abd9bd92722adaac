// What a site knows of one retained topic whose value may cross a link. One thread.
#pragma once

#include "control/links/routing/envelope.h"
#include "control/links/spool/store.h"

namespace switchyard::links {

struct RetainedRecord {
  std::string encode() const;
  static RetainedRecord decode(const LinkStore::Value& stored);

  // Whether it has yet to be published locally.
  bool is_pending() const { return settled < version; }
  bool is_covered_by(std::uint64_t token) const;
  // As of `now`: once it has expired it is a removal. It points into the record and into `scratch`.
  LinkEnvelope value_at(WallTime now, std::string& scratch) const;
  std::uint64_t digest_at(WallTime now) const;

  std::string topic;
  Number number = 0;
  // For a topic that may only be imported, these are empty until a value arrives.
  ValueVersion version;
  std::string envelope;
  WallTime recorded;
  EndpointId source = kLocal;
  std::vector<std::uint64_t> covered_by;  // Tokens of endpoints that need not send it.

  ValueVersion settled;         // The latest that this broker published, stored or rejected.
  std::uint64_t held = 0;       // The digest of what this broker holds.
  bool is_unversioned = false;  // What it holds was published while it could not leave.
};

}  // namespace switchyard::links
