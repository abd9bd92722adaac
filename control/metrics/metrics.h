// The counters in Prometheus's text format. Any thread.
#pragma once

#include "control/catalog/registry.h"
#include "control/metrics/metrics_page.h"
#include "control/rules/login_checker.h"
#include "control/rules/registry.h"
#include "control/streams/registry.h"
#include "control/views/registry.h"
#include "dataplane/api/broker.h"

namespace switchyard {

namespace cluster {
class Cluster;
}
namespace links {
class LinkService;
}

struct MetricSources {
  Broker& broker;
  AccessRegistry& registry;
  StreamRegistry& streams;
  ViewRegistry& views;
  EventRegistry& events;
  links::LinkService& links;
  const LoginChecker& logins;
  cluster::Cluster* cluster;  // Null for a broker that stands alone.
};

// By the first digit of the answer's status. Relaxed: nothing else is published through them.
using RequestCounts = std::array<std::atomic<std::uint64_t>, 6>;

// No label holds a client's text.
std::string render_metrics(const MetricSources& sources, const RequestCounts& requests);

// The part of it for streams, subscriptions, views, events and links.
void add_definition_metrics(MetricsPage& page, const MetricSources& sources);

// As /metrics, /healthz and /v1/status give it.
const char* health_name(log::Health health);

}  // namespace switchyard
