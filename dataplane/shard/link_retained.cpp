#include "dataplane/shard/link_retained.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// Runs `rest` once this shard has handled all that the others had sent it.
Task after_barrier(Task rest) {
  return [rest = std::move(rest), barrier = std::optional<std::uint64_t>()](Shard& shard) mutable {
    if (barrier) return shard.barriers.has_passed(*barrier) ? rest(shard) : Progress::waiting;
    barrier = shard.barriers.request();
    return Progress::working;
  };
}

RetainedQuery::Value read_retained(Shard& shard, std::string topic) {
  const RetainedStore& store = shard.retained.store();
  RetainedQuery::Value value{std::move(topic)};
  const Message message = store.find(value.topic);
  if (!message || message.has_expired(shard.now)) return value;
  value.packet = mqtt::encode_publish(fields_of(message.packet_at(shard.now), message.version()),
                                      mqtt::Version::v5);
  if (!store.has_real(value.topic)) return value;
  std::string from = value.topic;
  store.visit_some(from, [&](Bytes, const Message&, Stamp stamp) {
    if (stamp != Stamp{}) value.since = shard.wall_of(stamp.clock);
    return false;
  });
  return value;
}

void answer_retained_query(Shard& shard, RetainedQuery::Part& part) {
  // The shard's list keeps its memory, so that noting a change allocates nothing.
  RetainedChanges& changes = shard.fabric.tunnels.retained_changes[shard.index];
  part.changes = changes;
  changes.topics.clear();
  changes.has_overflowed = false;
  for (std::size_t bytes = 0; !part.unread.empty() && bytes < RetainedQuery::kMostValueBytes;) {
    part.values.push_back(read_retained(shard, std::move(part.unread.back())));
    part.unread.pop_back();
    bytes += part.values.back().packet.size();
  }
  if (!part.cursor) return;
  shard.retained.scan({Bytes(&matcher::Key::kAnyLevels, 1)}, *part.cursor,
                      [&](const mqtt::Publish& value) { part.listed.emplace_back(value.topic); });
  if (part.cursor->filter != 0) part.cursor.reset();
}

}  // namespace

Task command::query_retained(std::shared_ptr<RetainedQuery> query) {
  return after_barrier(
      [query = std::move(query), ticket = std::optional<log::Ticket>()](Shard& shard) mutable {
        if (!ticket) {
          RetainedQuery::Part& part = query->parts[shard.index];
          answer_retained_query(shard, part);
          ticket = part.values.empty() ? 0 : shard.commits.request();
        }
        if (!shard.commits.has_passed(*ticket)) return Progress::waiting;
        if (--query->shards_left == 0) shard.fabric.tunnels.doorbell.ring();
        return Progress::done;
      });
}

Task command::publish_marker(std::string payload) {
  return after_barrier([payload = std::move(payload)](Shard& shard) {
    // It goes to this one route, so neither other nodes nor the sampler see it.
    if (const Route* const route = shard.routes.find(RouteKind::durable, access::kMarkerTopic)) {
      const std::string packet = mqtt::encode_publish(
          {.topic = access::kMarkerTopic, .payload = payload}, mqtt::Version::v5);
      const matcher::Value address = shard.address_of(*route).value();
      shard.fanout.deliver({packet}, {&address, 1}, {});
    }
    return Progress::done;
  });
}

}  // namespace switchyard
