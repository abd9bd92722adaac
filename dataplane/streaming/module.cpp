#include "dataplane/streaming/module.h"

#include "dataplane/connections/module.h"
#include "dataplane/delivery/module.h"
#include "dataplane/persistence/module.h"
#include "dataplane/routing/module.h"
#include "dataplane/streaming/stream_tasks.h"

namespace switchyard {

StreamingModule::StreamingModule(Runtime& runtime, PersistenceModule& persistence,
                                 RoutingModule& routing, ConnectionModule& network,
                                 DeliveryModule& delivery)
    : partitions(runtime, persistence.commits, persistence.receipts, replication),
      streams(runtime, persistence.commits, persistence.receipts, replication, partitions),
      fetches(runtime, persistence.commits, replication, named),
      named(runtime, persistence.commits, persistence.state_log, persistence.metadata,
            persistence.recovery, routing.policy, delivery.transactions, replication, fetches,
            consumers),
      consumers(runtime, network.connections, delivery.routes, delivery.recent,
                delivery.session_log, delivery.subscriptions, delivery.overflows, delivery.outbound,
                replication, named) {
  runtime.tasks.context.add(replication, partitions, streams, named);

  delivery.stream_consumers = &consumers;
  routing.router.set_sink(RouteKind::stream, std::bind_front(&Streams::take, &streams));
  runtime.inbox.set_receiver<record::Append, record::Trim>(partitions);
  runtime.inbox.set_receiver<record::Fetch>(fetches);
  runtime.inbox.set_receiver<record::Fetched, record::Join, record::Leave, record::Settle>(named);
  runtime.inbox.set_receiver<record::ConsumerStatus, record::Lease>(consumers);
  runtime.set_timer_handler(TimerKind::named, [this](std::uint32_t id) { named.wake(id); });
  runtime.hooks.add({
      .each_second =
          [this] {
            partitions.apply_retention();
            consumers.retry_refused();
          },
      .has_news = [this] { return named.has_work(); },
      .is_drained = [this] { return streams.is_idle(); },
      .before_last_commit = [this] { named.store_all(); },
  });

  persistence.commits.add_observer([this](std::span<const log::Name> grown) {
    partitions.note_grown(grown);
    fetches.note_grown(grown);
  });
  persistence.recovery.hooks.add({
      .install =
          [this, &runtime, &directory = runtime.fabric.settings.directory] {
            command::open_partitions(directory)(runtime.tasks.context);
            streams.install(directory);
          },
      .begin_serving = [this] { consumers.end_deleted(); },
  });
}

}  // namespace switchyard
