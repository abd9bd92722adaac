// The figures of what an operator has defined: streams, subscriptions, views, events and links.
#include "control/metrics/metrics.h"

#include "control/links/service.h"

namespace switchyard {
namespace {

using stream::PartitionGauge;
constexpr Metric<Counter PartitionGauge::*> kPartitionMetrics[] = {
    {&PartitionGauge::first_offset, "partition_first_offset", "The oldest offset that is kept."},
    {&PartitionGauge::next_offset, "partition_next_offset", "The offset of the next message."},
    {&PartitionGauge::bytes, "partition_bytes", "The size of the partition's files."},
};

using stream::SubscriptionGauge;
constexpr Metric<Counter SubscriptionGauge::*> kSubscriptionMetrics[] = {
    {&SubscriptionGauge::backlog, "subscription_backlog", "Messages not yet acknowledged."},
    {&SubscriptionGauge::consumers, "subscription_consumers", "Consumers."},
    {&SubscriptionGauge::dead, "subscription_dead_letters", "Dead letters that are kept."},
    {&SubscriptionGauge::delivered, "subscription_delivered_total", "Deliveries."},
    {&SubscriptionGauge::acknowledged, "subscription_acknowledged_total", "Messages acknowledged."},
    {&SubscriptionGauge::redeliveries, "subscription_redeliveries_total",
     "Deliveries after a message's first."},
    {&SubscriptionGauge::dead_lettered, "subscription_dead_lettered_total",
     "Messages that used up their attempts."},
    {&SubscriptionGauge::lost, "subscription_lost_total",
     "Messages that retention or a repair took from the backlog."},
};

// In a cluster, only a subscription's leader has these.
constexpr Metric<Counter SubscriptionGauge::*> kLeaderMetrics[] = {
    {&SubscriptionGauge::dead_bytes, "subscription_dead_letter_bytes",
     "The size of the dead letters that are kept."},
    {&SubscriptionGauge::exhausted, "subscription_exhausted",
     "Messages that are out of attempts, and wait to become dead letters."},
};

constexpr Metric<std::uint64_t views::Counts::*> kViewMetrics[] = {
    {&views::Counts::sources, "view_sources_total", "Messages that the view selected."},
    {&views::Counts::published, "view_published_total", "Reference messages, without removals."},
    {&views::Counts::removed, "view_removed_total", "Retained reference topics that went."},
    {&views::Counts::topics, "view_topics", "Retained reference topics."},
    {&views::Counts::waiting, "view_waiting", "Messages that delay and throttle keep back."},
};

constexpr Metric<std::uint64_t catalog::Counts::*> kEventMetrics[] = {
    {&catalog::Counts::checked, "event_checked_total", "Messages checked against the event."},
    {&catalog::Counts::bad_topics, "event_bad_topics_total", "Those whose topic broke it."},
    {&catalog::Counts::bad_payloads, "event_bad_payloads_total", "Those whose payload broke it."},
    {&catalog::Counts::rejected, "event_rejected_total", "Those that were refused for either."},
};

using links::LinkReport;
constexpr Metric<std::uint64_t (*)(const LinkReport&)> kLinkMetrics[] = {
    {[](const LinkReport& link) -> std::uint64_t { return link.is_up ? 1 : 0; }, "link_up",
     "Whether the link is connected."},
    {[](const LinkReport& link) { return link.counts.connects; }, "link_connects_total",
     "Times that it came up."},
    {[](const LinkReport& link) { return link.wanted; }, "link_wanted",
     "Filters that draw messages over it."},
    {[](const LinkReport& link) { return link.counts.sent; }, "link_sent_total",
     "Messages sent, and at QoS 1 and 2 acknowledged."},
    {[](const LinkReport& link) { return link.counts.received; }, "link_received_total",
     "Messages received."},
    {[](const LinkReport& link) { return link.counts.duplicates; }, "link_duplicates_total",
     "Those that had been here before."},
    {[](const LinkReport& link) { return link.spooled; }, "link_spooled", "Messages in its spool."},
    {[](const LinkReport& link) { return link.spooled_bytes; }, "link_spooled_bytes",
     "Their size."},
};

// Names have no character that a label must escape.
std::string stream_labels(const stream::Stream& stream) {
  return fmt::format("namespace=\"{}\",stream=\"{}\"", stream.space, stream.name);
}

void add_subscriptions(MetricsPage& page, const stream::Directory& directory, bool is_clustered) {
  std::vector<std::pair<std::string, const stream::Subscription*>> all;
  for (const auto& [id, stream] : directory.streams) {
    for (const auto& [name, subscription] : stream->subscriptions) {
      all.emplace_back(fmt::format("{},subscription=\"{}\"", stream_labels(*stream), name),
                       subscription.get());
    }
  }
  for (const auto& metric : kSubscriptionMetrics) {
    page.begin(metric.name, metric.help);
    for (const auto& [labels, each] : all) page.add(labels, ((*each->gauge).*metric.stat).get());
  }
  for (const auto& metric : kLeaderMetrics) {
    page.begin(metric.name, metric.help);
    for (const auto& [labels, each] : all) {
      if (!is_clustered || each->gauge->is_own.get() != 0)
        page.add(labels, ((*each->gauge).*metric.stat).get());
    }
  }
  page.begin("subscription_oldest_unacknowledged_seconds", "The age of that message, or 0.");
  for (const auto& [labels, each] : all)
    page.add(labels, std::chrono::duration<double>(oldest_unacknowledged_age(*each)).count());
}

void add_streams(MetricsPage& page, const MetricSources& sources) {
  const std::shared_ptr<const stream::Directory> directory = sources.streams.directory();
  page.add_single("streams", "Streams.", directory->streams.size());
  page.begin("namespace_limit_bytes", "The limit on the sum of its switchyard_partition_bytes.");
  for (const auto& [name, space] : directory->spaces) {
    if (space.max_bytes != 0) page.add(fmt::format("namespace=\"{}\"", name), space.max_bytes);
  }
  for (const auto& metric : kPartitionMetrics) {
    page.begin(metric.name, metric.help);
    for (const auto& [id, stream] : directory->streams) {
      const std::string labels = stream_labels(*stream);
      std::size_t partition = 0;
      for (const std::uint64_t figure : read_gauges(*stream, metric.stat))
        page.add(fmt::format("{},partition=\"{}\"", labels, partition++), figure);
    }
  }
  add_subscriptions(page, *directory, sources.cluster != nullptr);
}

void add_views(MetricsPage& page, const MetricSources& sources) {
  const std::shared_ptr<const ViewSnapshot> snapshot = sources.views.snapshot();
  page.add_single("views", "Topic views.", snapshot->entries.size());
  if (snapshot->entries.empty()) return;
  auto counted = sources.broker.view_admin().counts();
  if (!counted) return;  // The broker is stopping, and the rest is still of use.
  for (const auto& metric : kViewMetrics) {
    page.begin(metric.name, metric.help);
    for (const auto& [name, view] : snapshot->entries)
      page.add(fmt::format("view=\"{}\"", name), (*counted)[view->id].*metric.stat);
  }
  page.begin("view_skipped_total", "What gave no reference message. Zeros are left out.");
  for (const auto& [name, view] : snapshot->entries) {
    const views::Counts& counts = (*counted)[view->id];
    for (std::uint8_t index = 0; views::Skip{index} != views::Skip::count; ++index) {
      if (const views::Skip skip{index}; counts[skip] != 0)
        page.add(fmt::format("view=\"{}\",{}", name, reason_label(name_of(skip))), counts[skip]);
    }
  }
}

void add_events(MetricsPage& page, const MetricSources& sources) {
  const std::shared_ptr<const EventSnapshot> snapshot = sources.events.snapshot();
  page.add_single("events", "Events in the catalog.", snapshot->entries.size());
  if (snapshot->entries.empty()) return;
  auto counted = sources.broker.catalog_admin().counts();
  if (!counted) return;
  for (const auto& metric : kEventMetrics) {
    page.begin(metric.name, metric.help);
    for (const auto& [id, event] : snapshot->directory) {
      if (event->enforce != catalog::Enforce::off)
        page.add(fmt::format("event=\"{}\"", event->name), (*counted)[id].*metric.stat);
    }
  }
}

// A link's name is checked, whichever site gave it, so it needs no escaping as a label.
void add_links(MetricsPage& page, links::LinkService& links) {
  page.add_single("links", "Links that are defined here.",
                  links.registry().snapshot()->links.size());
  const std::shared_ptr<const links::LinkService::Reports> reports = links.reports();
  for (const auto& metric : kLinkMetrics) {
    page.begin(metric.name, metric.help);
    for (const auto& [name, report] : *reports)
      page.add(fmt::format("link=\"{}\"", name), metric.stat(report));
  }
  page.begin("link_dropped_total", "Messages dropped.");
  for (const auto& [name, report] : *reports) {
    for (std::size_t cause = 0; cause < links::kDropNames.size(); ++cause) {
      page.add(fmt::format("link=\"{}\",{}", name, reason_label(links::kDropNames[cause])),
               report.counts.dropped[cause]);
    }
  }
}

}  // namespace

void add_definition_metrics(MetricsPage& page, const MetricSources& sources) {
  add_streams(page, sources);
  add_views(page, sources);
  add_events(page, sources);
  add_links(page, sources.links);
}

}  // namespace switchyard
