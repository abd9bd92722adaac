#include "dataplane/shard/catalog_errands.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

std::vector<std::function<Task(std::size_t)>> command::install_events(
    const catalog::Directory& directory) {
  const auto governing =
      std::make_shared<const std::set<catalog::EventId>>(catalog::governing(directory));
  Task learn = [&directory, governing](Shard& shard) {
    shard.validation.learn(directory, *governing);
    return Progress::done;
  };
  Task route = change_routes([](Shard& shard) { shard.validation.change_routes(); });
  return {[=](std::size_t) { return learn; }, [=](std::size_t) { return route; }};
}

Task query::event_counts(std::map<catalog::EventId, catalog::Counts>& found) {
  return [&](Shard& shard) {
    for (const auto& [id, live] : shard.validation.all()) found[id] = live.counts;
    return Progress::done;
  };
}

Task query::violations(std::vector<catalog::Violation>& found) {
  return [&, next = catalog::EventId{0}](Shard& shard) mutable {
    constexpr std::size_t kEventsATurn = 64;
    std::map<catalog::EventId, const Validation::Live*> some;
    for (const auto& [id, live] : shard.validation.all()) {
      if (live.noted == 0 || id < next) continue;
      some.emplace(id, &live);
      if (some.size() > kEventsATurn) some.erase(std::prev(some.end()));
    }
    for (const auto& [id, live] : some) {
      for (std::size_t back = 1; back <= live->recent.size(); ++back)
        found.push_back(live->recent[(live->noted - back) % Validation::kViolationsAnEvent]);
      next = id + 1;
    }
    return some.size() < kEventsATurn ? Progress::done : Progress::working;
  };
}

Task query::first_rejection(std::span<const std::string> packets, std::optional<Rejection>& found) {
  return [packets, &found, next = std::size_t{0},
          ticket = PayloadChecks::Ticket()](Shard& shard) mutable {
    constexpr std::size_t kPacketsATurn = 64;
    for (const std::size_t end = std::min(packets.size(), next + kPacketsATurn); next < end;
         ++next) {
      const auto readiness =
          shard.payload_checks.prepare(ticket, fields_of(packets[next], mqtt::Version::v5));
      if (!readiness) return Progress::waiting;
      if (const mqtt::Fault fault =
              shard.validation.vet(fields_of(packets[next], mqtt::Version::v5), {})) {
        found = {next, fault.reason == mqtt::Reason::payload_format_invalid, fault.detail};
        return Progress::done;
      }
    }
    return next < packets.size() && shard.validation.any() ? Progress::working : Progress::done;
  };
}

}  // namespace switchyard
