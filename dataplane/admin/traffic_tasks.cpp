#include "dataplane/admin/traffic_tasks.h"

#include "dataplane/routing/sampler.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

Task command::open_watch(matcher::Key filter, std::optional<Watches::Number>& number) {
  return until_routed([filter, &number](Watches& watches) { number = watches.open(filter); });
}

Task command::renew_watch(Watches::Number number, bool& is_open) {
  return [number, &is_open](Watches& watches) { is_open = watches.renew(number); };
}

Task query::watched(Watches::Number number, Watched& found) {
  return [number, &found](Watches& watches) { watches.fetch(number, found); };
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

}  // namespace switchyard
