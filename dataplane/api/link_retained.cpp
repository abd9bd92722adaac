// How the links read the retained values.
#include "dataplane/api/link_gateway.h"
#include "dataplane/delivery/fanout.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/retained/retained.h"

namespace switchyard {
namespace {

// Runs `rest` once this shard has handled all that the others had sent it.
Task after_barrier(Task rest) {
  return [rest = std::move(rest), barrier = std::optional<std::uint64_t>()](
             Runtime& runtime, TaskContext& context) mutable {
    if (barrier) return runtime.barriers.has_passed(*barrier) ? rest(context) : Progress::waiting;
    barrier = runtime.barriers.request();
    return Progress::working;
  };
}

RetainedQuery::Value read_retained(Runtime& runtime, Retained& retained, std::string topic) {
  const RetainedStore& store = retained.store();
  RetainedQuery::Value value{std::move(topic)};
  const Message message = store.find(value.topic);
  if (!message || message.has_expired(runtime.now)) return value;
  value.packet = mqtt::encode_publish(fields_of(message.packet_at(runtime.now), message.version()),
                                      mqtt::Version::v5);
  if (!store.has_real(value.topic)) return value;
  std::string from = value.topic;
  store.visit_some(from, [&](Bytes, const Message&, Stamp stamp) {
    if (stamp != Stamp{}) value.since = runtime.wall_of(stamp.clock);
    return false;
  });
  return value;
}

void answer_retained_query(Runtime& runtime, Retained& retained, RetainedQuery::Part& part) {
  // The shard's list keeps its memory, so that noting a change allocates nothing.
  RetainedChanges& changes = runtime.fabric.tunnels.retained_changes[runtime.index];
  part.changes = changes;
  changes.topics.clear();
  changes.has_overflowed = false;
  for (std::size_t bytes = 0; !part.unread.empty() && bytes < RetainedQuery::kMostValueBytes;) {
    part.values.push_back(read_retained(runtime, retained, std::move(part.unread.back())));
    part.unread.pop_back();
    bytes += part.values.back().packet.size();
  }
  if (!part.cursor) return;
  ScanCursor cursor{0, std::move(*part.cursor)};
  retained.scan({Bytes(&matcher::Key::kAnyLevels, 1)}, cursor,
                [&](const mqtt::Publish& value) { part.listed.emplace_back(value.topic); });
  part.cursor = cursor.filter == 0 ? std::optional(std::move(cursor.from)) : std::nullopt;
}

}  // namespace

bool LinkGateway::has_retained_changes() const {
  return fabric_.tunnels.has_retained_changed.load();
}

void LinkGateway::begin_query(const std::shared_ptr<RetainedQuery>& query) {
  fabric_.tunnels.has_retained_changed.store(false);
  const Task task =
      after_barrier([query, ticket = std::optional<log::Ticket>()](
                        Runtime& runtime, Commits& commits, Retained& retained) mutable {
        if (!ticket) {
          RetainedQuery::Part& part = query->parts[runtime.index];
          answer_retained_query(runtime, retained, part);
          ticket = part.values.empty() ? 0 : commits.request();
        }
        if (!commits.has_passed(*ticket)) return Progress::waiting;
        if (--query->shards_left == 0) runtime.fabric.tunnels.doorbell.ring();
        return Progress::done;
      });
  for (std::size_t shard = 0; shard < shards(); ++shard) fabric_.post(shard, task);
}

void LinkGateway::publish_marker(Bytes client_id, std::string payload) {
  Task publish = [payload = std::move(payload)](Runtime& runtime, RouteTable& routes,
                                                Fanout& fanout) {
    // It goes to this one route, so neither other nodes nor the sampler see it.
    if (const Route* const route = routes.find(RouteKind::durable, access::kMarkerTopic)) {
      const std::string packet = mqtt::encode_publish(
          {.topic = access::kMarkerTopic, .payload = payload}, mqtt::Version::v5);
      const matcher::Value address = address_of(*route, runtime.index).value();
      fanout.deliver({packet}, {&address, 1}, {});
    }
  };
  fabric_.post(fabric_.home_of(client_id), after_barrier(std::move(publish)));
}

}  // namespace switchyard
