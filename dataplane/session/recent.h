// A shard's latest ACL denials and disconnections, for operators to look at. One shard's thread
// only.
#pragma once

#include "dataplane/session/session.h"
#include "dataplane/values/reports.h"

namespace switchyard {

class Recent {
 public:
  static constexpr std::size_t kDenials = 256;
  static constexpr std::size_t kDepartures = 1024;
  static constexpr std::size_t kLongestText = 256;

  // These reuse the memory of what they replace.
  void note_denial(Instant at, const char* action, const char* reason, Bytes client_id,
                   std::optional<Bytes> username, Bytes subject);
  void note_denial(Instant at, const char* action, const char* reason, const Session& session,
                   Bytes subject);
  void note_departure(const Session& session);

  // The oldest first.
  std::vector<Denial> denials() const;
  std::optional<ClientReport> departure_of(Bytes client_id) const;

 private:
  std::vector<Denial> denials_;
  std::size_t denials_noted_ = 0;
  std::vector<ClientReport> departures_;
  std::size_t departures_noted_ = 0;
};

}  // namespace switchyard
