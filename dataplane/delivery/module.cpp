#include "dataplane/delivery/module.h"

#include "dataplane/backlog/module.h"
#include "dataplane/connections/module.h"
#include "dataplane/persistence/module.h"
#include "dataplane/routing/module.h"
#include "dataplane/validation/module.h"

namespace switchyard {

DeliveryModule::DeliveryModule(Runtime& runtime, PersistenceModule& persistence,
                               ValidationModule& validating, RoutingModule& routing,
                               ConnectionModule& network, BacklogModule& backlog)
    : routes(runtime.pool, runtime.fabric.settings.seed), session_log(stream_consumers, cutoffs),
      transactions(runtime, persistence.commits, persistence.sessions, routing.authors,
                   routing.router, routing.forwarding, sessions, groups),
      backlogs(runtime, persistence.commits, persistence.state_log, network.connections,
               backlog.payload_logs, backlog.backlog_logs, backlog.backlog_reader, orphans,
               sessions, walks, groups, overflows, outbound),
      orphans(runtime, persistence.commits, persistence.recovery, backlog.backlog_logs,
              backlog.backlog_reader, transactions, groups),
      authorizer(runtime, network.connections, stream_consumers, routes, transactions, throttles,
                 sessions, groups, overflows, outbound),
      throttles(runtime, sessions),
      sessions(runtime, validating.quarantine, routing.policy, routing.router, network.connections,
               stream_consumers, ownership, recent, transactions, authorizer, subscriptions, groups,
               overflows, outbound),
      subscriptions(runtime, routing.forwarding, stream_consumers, routes, recent, sessions, jobs,
                    groups, cutoffs),
      jobs(runtime, routing.forwarding, network.connections, network.sender, stream_consumers,
           routes, backlogs, sessions, walks, outbound),
      walks(runtime, persistence.commits, network.connections, routes, backlogs, sessions,
            subscriptions, jobs, overflows, cutoffs, outbound),
      groups(runtime, persistence.receipts, routing.forwarding, routes, transactions, backlogs,
             sessions, subscriptions, group_search, fanout),
      group_search(runtime, routing.forwarding, routes, groups),
      fanout(runtime, persistence.commits, network.sender, routes, groups, outbound),
      overflows(runtime, persistence.commits, persistence.receipts, network.connections, backlogs,
                cutoffs),
      cutoffs(runtime, persistence.commits, network.connections, routes, sessions, subscriptions),
      outbound(runtime, persistence.commits, persistence.receipts, network.sender, backlogs,
               sessions, jobs, walks, groups, overflows, cutoffs),
      session_recovery(runtime, persistence.state_log, backlog.backlog_logs, routes, session_log,
                       orphans, authorizer, sessions, subscriptions, jobs, walks) {
  runtime.tasks.context.add(routes, recent, authorizer, sessions, subscriptions, jobs, fanout);

  for (const RouteKind kind : {RouteKind::subscribers, RouteKind::durable, RouteKind::group}) {
    routing.router.set_sink(
        kind, [this](const Run& run, Routes matched, const Publisher&, const AckToken& token) {
          fanout.deliver(run, matched, token);
        });
  }
  runtime.acks.set_transactions(transactions);
  runtime.backpressure.set_handler(PublisherKind::mqtt, [this](Id<void> id, bool on) {
    sessions.set_held(id_cast<Session>(id), on);
  });
  runtime.inbox.set_receiver<record::GroupDelivery, record::GroupReturn, record::Membership,
                             record::GroupState>(groups);
  runtime.inbox.set_receiver<record::GroupChoice>(transactions);
  runtime.inbox.set_receiver<record::GroupSearch>(group_search);
  runtime.inbox.set_receiver<record::RetainedValue, record::ScanReply>(walks);
  runtime.set_timer_handler(TimerKind::session,
                            [this](std::uint32_t index) { sessions.settle(sessions.at(index)); });
  runtime.set_timer_handler(TimerKind::throttle,
                            [this](std::uint32_t index) { throttles.release(sessions.at(index)); });
  runtime.set_timer_handler(TimerKind::hold, [this](std::uint32_t index) {
    overflows.give_up_holding(sessions.at(index));
  });
  runtime.hooks.add({
      .each_second =
          [this] {
            backlogs.note_progress();
            cutoffs.disconnect_silent();
            walks.retry_starved();
          },
      .on_new_limits = [this] { authorizer.note_limits(); },
      .has_news = [this] { return transactions.has_news(); },
  });

  persistence.commits.add_observer(
      [this](std::span<const log::Name>) { backlogs.note_progress(); });
  persistence.recovery.hooks.add({
      .restore =
          [this, &store = persistence.sessions](durable::RecoveredShard& recovered) {
            session_recovery.restore(recovered.state, store);
            transactions.restore(recovered.state, store);
          },
      .has_settled = [this] { return session_recovery.has_settled(); },
      .begin_serving =
          [this, &store = persistence.sessions] {
            session_recovery.settle_loaded(store);
            authorizer.return_withdrawn();
          },
  });
  persistence.snapshots.add_writer([this, &store = persistence.sessions, next = std::uint32_t{0}](
                                       const Snapshots::HasTime& has_time) mutable {
    if (!session_recovery.write_some(next, has_time)) return false;
    transactions.write_snapshot(store);
    orphans.write_snapshot(store);
    return true;
  });
}

}  // namespace switchyard
