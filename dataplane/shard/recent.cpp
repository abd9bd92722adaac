#include "dataplane/shard/recent.h"

#include <algorithm>

namespace switchyard {
namespace {

template <typename T>
T& next_of(std::vector<T>& items, std::size_t& noted, std::size_t most) {
  if (items.size() < most) items.emplace_back();
  return items[noted++ % most];
}

void assign(std::optional<std::string>& to, std::optional<Bytes> text) {
  if (text) {
    to = text->substr(0, Recent::kLongestText);
  } else {
    to.reset();
  }
}

}  // namespace

void Recent::note_denial(Instant at, const char* action, const char* reason, Bytes client_id,
                         std::optional<Bytes> username, Bytes subject) {
  Denial& denial = next_of(denials_, denials_noted_, kDenials);
  denial.at = at;
  denial.action = action;
  denial.reason = reason;
  denial.client_id = client_id.substr(0, kLongestText);
  assign(denial.username, username);
  denial.subject = subject.substr(0, kLongestText);
}

void Recent::note_denial(Instant at, const char* action, const char* reason, const Session& session,
                         Bytes subject) {
  note_denial(at, action, reason, session.client_id.bytes(), session.username(), subject);
}

void Recent::note_departure(const Session& session) {
  if (session.client_id.size() > kLongestText) return;
  ClientReport& report = next_of(departures_, departures_noted_, kDepartures);
  report.id = session.client_id.bytes();
  assign(report.username, session.username());
  report.profile = session.acl.profile().name;
  report.has_session = false;
  report.last_disconnect = name_of(*session.last_close);
  report.dropped = session.dropped;
}

std::vector<Denial> Recent::denials() const {
  std::vector<Denial> ordered = denials_;
  if (ordered.size() == kDenials)
    std::rotate(ordered.begin(), ordered.begin() + denials_noted_ % kDenials, ordered.end());
  return ordered;
}

std::optional<ClientReport> Recent::departure_of(Bytes client_id) const {
  for (std::size_t age = 1; age <= departures_.size(); ++age) {
    const ClientReport& report = departures_[(departures_noted_ - age) % kDepartures];
    if (report.id == client_id) return report;
  }
  return {};
}

}  // namespace switchyard
