#include "dataplane/admin/traffic_tasks.h"

#include "dataplane/retained/retained.h"
#include "dataplane/routing/sampler.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

Task command::open_watch(matcher::Key filter, std::optional<Watches::Number>& number) {
  return until_routed([filter, &number](Watches& watches) {
    number = watches.open(filter);
    return Progress::done;
  });
}

Task command::renew_watch(Watches::Number number, bool& is_open) {
  return [number, &is_open](Watches& watches) {
    is_open = watches.renew(number);
    return Progress::done;
  };
}

Task command::close_watch(Watches::Number number, bool& was_open) {
  return until_routed([number, &was_open](Watches& watches) {
    was_open = watches.close(number);
    return Progress::done;
  });
}

Task query::watched(Watches::Number number, Watched& found) {
  return [number, &found](Watches& watches) {
    watches.fetch(number, found);
    return Progress::done;
  };
}

Task query::samples(Bytes prefix, std::vector<catalog::SampledTopic>& found) {
  return [prefix, &found, next = std::size_t{0}](Runtime& runtime, Sampler& sampler) mutable {
    constexpr std::size_t kPlacesATurn = 256;
    const catalog::SampleTable& table = sampler.table();
    table.report(next, kPlacesATurn, prefix, runtime.now, runtime.wall_of(runtime.now), found);
    next += kPlacesATurn;
    return next < table.places() ? Progress::working : Progress::done;
  };
}

Task query::branches(Bytes prefix, Bytes start, Bytes from, std::size_t most,
                     std::map<std::string, Branch>& found) {
  return [=, &found, next = std::string(prefix).append(std::max(start, from))](
             Runtime& runtime, Retained& retained) mutable {
    const auto visit = [&](Bytes level, const Message& own, std::optional<Instant> since) {
      if (!level.starts_with(start) || (found.size() == most && level != found.rbegin()->first))
        return false;
      Branch& branch = found[std::string(level)];
      if (!own) return branch.has_children = true;
      const Bytes payload = fields_of(own.packet_at(runtime.now), own.version()).payload;
      branch.is_retained = true;
      branch.last = {std::string(payload.substr(0, catalog::SampledTopic::kLongestPayload)),
                     payload.size(), since ? std::optional(runtime.wall_of(*since)) : std::nullopt};
      return true;
    };
    return retained.store().visit_branches(prefix, next, runtime.now, visit) ? Progress::done
                                                                             : Progress::working;
  };
}

}  // namespace switchyard
