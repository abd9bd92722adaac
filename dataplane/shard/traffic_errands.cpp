#include "dataplane/shard/traffic_errands.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

Task command::open_watch(matcher::Key filter, std::optional<Watches::Number>& number) {
  return change_routes([filter, &number](Shard& shard) { number = shard.watches.open(filter); });
}

Task command::renew_watch(Watches::Number number, bool& is_open) {
  return [number, &is_open](Shard& shard) {
    is_open = shard.watches.renew(number);
    return Progress::done;
  };
}

Task command::close_watch(Watches::Number number, bool& was_open) {
  return change_routes(
      [number, &was_open](Shard& shard) { was_open = shard.watches.close(number); });
}

Task query::watched(Watches::Number number, Watched& found) {
  return [number, &found](Shard& shard) {
    shard.watches.fetch(number, found);
    return Progress::done;
  };
}

Task query::samples(Bytes prefix, std::vector<catalog::SampledTopic>& found) {
  return [prefix, &found, next = std::size_t{0}](Shard& shard) mutable {
    constexpr std::size_t kPlacesATurn = 256;
    const catalog::SampleTable& table = shard.sampler.table();
    table.report(next, kPlacesATurn, prefix, shard.now, shard.wall_of(shard.now), found);
    next += kPlacesATurn;
    return next < table.places() ? Progress::working : Progress::done;
  };
}

Task query::branches(Bytes prefix, Bytes start, Bytes from, std::size_t most,
                     std::map<std::string, Branch>& found) {
  return [=, &found,
          next = std::string(prefix).append(std::max(start, from))](Shard& shard) mutable {
    const auto visit = [&](Bytes level, const Message& own, std::optional<Instant> since) {
      if (!level.starts_with(start) || (found.size() == most && level != found.rbegin()->first))
        return false;
      Branch& branch = found[std::string(level)];
      if (!own) return branch.has_children = true;
      const Bytes payload = fields_of(own.packet_at(shard.now), own.version()).payload;
      branch.is_retained = true;
      branch.last = {std::string(payload.substr(0, catalog::SampledTopic::kLongestPayload)),
                     payload.size(), since ? std::optional(shard.wall_of(*since)) : std::nullopt};
      return true;
    };
    return shard.retained.store().visit_branches(prefix, next, shard.now, visit)
               ? Progress::done
               : Progress::working;
  };
}

}  // namespace switchyard
