#include "dataplane/admin/module.h"

#include "dataplane/routing/module.h"

namespace switchyard {

AdminModule::AdminModule(Runtime& runtime, RoutingModule& routing)
    : watches(runtime), system_topics(runtime, routing.router) {
  runtime.tasks.context.add(watches);

  routing.router.set_sink(RouteKind::watch,
                          [this](const Run& run, Routes routes, const Publisher&, const AckToken&) {
                            for (std::size_t at = 0; at < routes.size(); ++at) {
                              if (at == 0 || routes[at] != routes[at - 1])
                                watches.take(run, RouteAddress(routes[at]).number());
                            }
                          });
  runtime.hooks.add({.each_second = [this, is_first = runtime.index == 0] {
    watches.expire();
    if (is_first) system_topics.update();
  }});
}

}  // namespace switchyard
