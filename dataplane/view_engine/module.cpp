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
            routing.router, retaining.retained, view_fences, view_queue, view_delays,
            view_throttles, references, view_surveys),
      view_fences(runtime, view_queue),
      view_output(runtime, persistence.commits, validating.validation, validating.quarantine,
                  routing.policy, routing.router, views, references),
      view_lookups(runtime, retaining.retained), view_mapper(runtime),
      view_claims(runtime, views, view_output),
      view_queue(runtime, validating.validation, validating.payload_checks, validating.quarantine,
                 routing.authors, routing.policy, routing.router, views, view_fences, view_output,
                 view_lookups, view_mapper, view_claims, view_delays),
      view_delays(runtime, retaining.retained, views, view_queue, delay_records),
      delay_records(runtime, persistence.commits, persistence.state_log, routing.authors, views,
                    view_delays, view_throttles),
      view_throttles(runtime, persistence.commits, retaining.retained, views, delay_records,
                     references),
      claim_records(runtime, persistence.commits, persistence.state_log, routing.authors,
                    retaining.retained, views, references),
      references(runtime, persistence.commits, persistence.recovery, routing.authors,
                 routing.router, retaining.retained, views, view_output, view_throttles,
                 claim_records),
      view_surveys(runtime, routing.authors, retaining.retained, views, view_delays, view_throttles,
                   references) {
  runtime.tasks.context.add(views, view_surveys);

  routing.router.set_sink(RouteKind::view, std::bind_front(&Views::take, &views));
  runtime.inbox.set_receiver<record::Source>(views);
  runtime.inbox.set_receiver<record::Derived>(references);
  runtime.inbox.set_receiver<record::Fenced>(view_fences);
  runtime.inbox.set_receiver<record::Taken>(view_output);
  runtime.inbox.set_receiver<record::Lookup, record::LookedUp>(view_lookups);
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
      .restore =
          [this](durable::Share& share) {
            delay_records.restore(share.state);
            claim_records.restore(share.state);
          },
      .rebuild =
          [this, survey = ViewSurvey()](Progress& progress) mutable {
            progress = std::min(progress, view_surveys.advance(survey));
          },
  });
  persistence.snapshots.add_writer(
      [this, next = durable::Serial{0}](const Snapshots::HasTime& has_time) mutable {
        return delay_records.write_some(next, has_time);
      });
  persistence.snapshots.add_writer(
      [this, next = std::uint64_t{0}](const Snapshots::HasTime& has_time) mutable {
        return claim_records.write_some(next, has_time);
      });
}

}  // namespace switchyard
