#include "control/rest/metrics.h"

#include <fmt/core.h>

namespace switchyard {
namespace {

struct Metric {
  Stat stat;
  std::string_view name;  // One that ends in "_total" is a counter, and any other a gauge.
  std::string_view help;
};

constexpr Metric kShardMetrics[] = {
    {Stat::clients_connected, "clients_connected", "Clients that are connected."},
    {Stat::sessions, "sessions", "Sessions, connected or not."},
    {Stat::subscriptions, "subscriptions", "Subscriptions."},
    {Stat::retained, "retained_messages", "Retained messages, those under $SYS apart."},
    {Stat::memory_bytes, "memory_bytes",
     "Memory in queues, partial packets and retained messages."},
    {Stat::accepted, "connections_accepted_total", "Network connections accepted."},
    {Stat::accept_failures, "accept_failures_total", "Times that accepting failed, and rested."},
    {Stat::connects, "connects_total", "CONNECT packets that succeeded."},
    {Stat::sessions_expired, "sessions_expired_total", "Sessions whose expiry interval passed."},
    {Stat::bytes_received, "received_bytes_total", "Bytes received from clients."},
    {Stat::bytes_sent, "sent_bytes_total", "Bytes sent to clients."},
    {Stat::publishes_received, "messages_received_total", "PUBLISH packets received."},
    {Stat::publishes_sent, "messages_sent_total", "PUBLISH packets sent."},
    {Stat::publishes_forwarded, "messages_forwarded_total", "Messages passed to another shard."},
    {Stat::holds, "publisher_holds_total", "Times that a full queue or ring held a publisher."},
    {Stat::notices_suppressed, "log_lines_suppressed_total",
     "Log lines left out by the rate limit."},
};
static_assert(std::size(kShardMetrics) + 2 == static_cast<std::size_t>(Stat::count),
              "the other two serve $SYS");

class Page {
 public:
  void begin(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP switchyard_{0} {1}\n# TYPE switchyard_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }
  template <typename Number>
  void add(std::string_view labels, Number value) {
    text_ += labels.empty() ? fmt::format("switchyard_{} {}\n", name_, value)
                            : fmt::format("switchyard_{}{{{}}} {}\n", name_, labels, value);
  }
  std::string take() { return std::move(text_); }

 private:
  std::string text_;
  std::string_view name_;
};

std::string shard_label(std::size_t shard) { return fmt::format("shard=\"{}\"", shard); }

template <typename Cause>
void add_by_reason(Page& page, Broker& broker) {
  for (std::uint8_t cause = 0; Cause{cause} != Cause::count; ++cause) {
    page.add(fmt::format("reason=\"{}\"", name_of(Cause{cause})), broker.total(Cause{cause}));
  }
}

}  // namespace

std::string render_metrics(Broker& broker) {
  Page page;
  page.begin("build_info", "The version, and the back end in use.");
  page.add(fmt::format("version=\"{}\",io=\"{}\"", broker.version(), broker.backend_name()), 1);
  page.begin("memory_limit_bytes", "The limit on the sum of switchyard_memory_bytes.");
  page.add("", broker.limits().max_memory_bytes);
  page.begin("connections_limit", "The most connections that are admitted.");
  page.add("", broker.limits().max_connections);

  for (const Metric& metric : kShardMetrics) {
    page.begin(metric.name, metric.help);
    for (std::size_t shard = 0; shard < broker.shards(); ++shard)
      page.add(shard_label(shard), broker.stats(shard)[metric.stat].get());
  }
  page.begin("shard_cpu_seconds_total", "CPU time of the shard's thread, user and kernel.");
  for (std::size_t shard = 0; shard < broker.shards(); ++shard) {
    page.add(shard_label(shard), std::chrono::duration<double>(broker.cpu_time(shard)).count());
  }
  page.begin("messages_dropped_total", "Messages dropped.");
  add_by_reason<DropCause>(page, broker);
  page.begin("connections_closed_total", "Connections ended or refused.");
  add_by_reason<CloseCause>(page, broker);
  return page.take();
}

}  // namespace switchyard
