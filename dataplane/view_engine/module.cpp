#include "dataplane/view_engine/module.h"

#include "dataplane/persistence/module.h"
#include "dataplane/retained/module.h"
#include "dataplane/routing/module.h"
#include "dataplane/validation/module.h"

namespace switchyard {

ViewModule::ViewModule(Runtime& runtime, PersistenceModule& persistence,
                       ValidationModule& validating, RoutingModule& routing,
                       RetainedModule& retaining)
    : views(runtime, persistence.receipts, persistence.recovery, routing.authors, routing.policy,
            routing.router, retaining.retained, fences, view_queue, delays, throttles, references,
            rescans),
      fences(runtime, view_queue),
      output(runtime, persistence.commits, validating.validation, validating.quarantine,
             routing.policy, routing.router, views, references),
      view_queue(runtime, validating.validation, validating.payload_checks, validating.quarantine,
                 routing.authors, routing.policy, routing.router, retaining.retained, views, fences,
                 output, delays),
      delays(runtime, retaining.retained, views, view_queue, view_log),
      throttles(runtime, persistence.commits, retaining.retained, views, view_log, references),
      view_log(runtime, persistence.commits, persistence.state_log, routing.authors,
               retaining.retained, views, delays, throttles, references),
      references(runtime, persistence.commits, persistence.recovery, routing.authors,
                 routing.router, retaining.retained, views, output, throttles, view_log),
      rescans(runtime, routing.authors, retaining.retained, views, delays, throttles, references) {
  runtime.tasks.context.add(views, rescans);

  routing.router.set_sink(RouteKind::view, std::bind_front(&Views::take, &views));
  runtime.inbox.set_receiver<record::SourceEvent>(views);
  runtime.inbox.set_receiver<record::Derived>(references);
  runtime.inbox.set_receiver<record::Fenced>(fences);
  runtime.inbox.set_receiver<record::Taken>(output);
  runtime.inbox.set_receiver<record::Lookup, record::LookedUp>(view_queue.lookups);
  runtime.set_timer_handler(TimerKind::view, [this](std::uint32_t id) { views.wake(id); });
  runtime.hooks.add({
      .on_stopping =
          [this] {
            for (const auto& [id, live] : views.all()) views.wake(id);
          },
      .is_drained =
          [this] { return views.is_idle() && view_queue.is_idle() && references.is_idle(); },
  });

  persistence.recovery.hooks.add({
      .install =
          [this, &directory = *runtime.fabric.settings.views] {
            views.learn(directory);
            views.change_routes();
          },
      .restore = [this](durable::RecoveredShard& recovered) { view_log.restore(recovered.state); },
      .rebuild =
          [this, rescan = ViewRescan()](Progress& progress) mutable {
            progress = std::min(progress, rescans.advance(rescan));
          },
  });
  persistence.snapshots.add_writer(
      [this, next = durable::Serial{0}](const Snapshots::HasTime& has_time) mutable {
        return view_log.write_items(next, has_time);
      });
  persistence.snapshots.add_writer(
      [this, next = std::uint64_t{0}](const Snapshots::HasTime& has_time) mutable {
        return view_log.write_claims(next, has_time);
      });
}

}  // namespace switchyard
