#include "dataplane/protocols/mqtt/module.h"

#include "dataplane/connections/module.h"
#include "dataplane/delivery/module.h"
#include "dataplane/persistence/module.h"
#include "dataplane/routing/module.h"
#include "dataplane/validation/module.h"

namespace switchyard {

MqttModule::MqttModule(Runtime& runtime, io::Transport& transport, PersistenceModule& persistence,
                       ValidationModule& validating, RoutingModule& routing,
                       ConnectionModule& network, DeliveryModule& delivery)
    : ingress(runtime, network.connections, network.sender, delivery.sessions, delivery.jobs,
              delivery.outbound, pacer, packets, subscribe_packets, admission, client_publishes),
      pacer(runtime, validating.validation, validating.payload_checks, routing.policy,
            routing.router, network.connections, packets, client_publishes),
      packets(runtime, network.connections, network.sender, delivery.recent, delivery.throttles,
              delivery.sessions, subscribe_packets, client_publishes),
      subscribe_packets(runtime, network.sender, delivery.routes, delivery.subscriptions,
                        delivery.jobs, pacer),
      admission(runtime, persistence.commits, persistence.sessions, routing.policy,
                network.connections, network.sender, delivery.ownership, delivery.recent,
                delivery.session_log, delivery.authorizer, delivery.sessions, delivery.cutoffs,
                logins),
      logins(runtime, transport, network.connections, delivery.authorizer, ingress, admission),
      client_publishes(runtime, persistence.commits, validating.quarantine, routing.policy,
                       routing.router, network.connections, delivery.routes, delivery.recent,
                       delivery.transactions, delivery.authorizer, publish_acks),
      publish_acks(runtime, network.connections, network.sender, delivery.sessions) {
  runtime.tasks.context.add(logins);

  network.connections.set_protocol(ProtocolKind::mqtt, ingress);
  runtime.acks.set_collector(PublisherKind::mqtt, publish_acks);
  validating.validation.set_observer([this] { pacer.learn_events(); });
  runtime.hooks.add({
      .has_news = [this] { return logins.has_news(); },
      .is_drained =
          [&all = network.connections.all()] {
            bool is_drained = true;
            all.for_each([&](const Connection& connection) {
              if (!is_drained || !connection.is_open() ||
                  connection.arrival.rules.protocol != ProtocolKind::mqtt)
                return;
              const Session& session = *connection.session;
              is_drained = connection.output.empty() && session.pending_acks.empty() &&
                           (session.queue.is_caught_up() || session.queue.has_spilled());
            });
            return is_drained;
          },
  });
}

}  // namespace switchyard
