#include "dataplane/shard/publisher.h"

#include <algorithm>

#include "dataplane/access/own_user.h"
#include "dataplane/mqtt/plain.h"
#include "dataplane/shard/shard.h"

namespace switchyard {

using mqtt::Qos;

namespace {

// A later run of the broker begins past where the last can have got to, or once in 24 days far
// before it. Half of the range is left for counting.
std::uint64_t first_count_of(const Shard& shard) {
  return static_cast<std::uint64_t>(shard.wall_of(shard.now).time_since_epoch().count()) << 33 >>
         17;
}

}  // namespace

Publisher::Publisher(Shard& shard)
    : shard_(shard),
      matcher_(shard.fabric.trie, shard.index),
      rewritten_(shard.pool),
      last_serial_(std::uint64_t{shard.number_in_cluster()} << 48 | first_count_of(shard)) {}

std::size_t Publisher::most_run_bytes() const {
  return std::min(shard_.sender.output_limit() / 2, 64 * kKiB);
}

// Such a message never joins a run.
inline bool Publisher::needs_own_answer(std::uint8_t first_byte) const {
  const Qos qos = mqtt::qos_of(first_byte);
  return (first_byte & mqtt::kRetainFlag) != 0 || qos == Qos::exactly_once ||
         (qos == Qos::at_least_once && shard_.authorizer.may_refuse());
}

bool Publisher::take_plain(Connection& connection, Bytes& bytes) {
  const std::size_t max_levels = shard_.limits.max_topic_levels;
  const std::size_t max_size = std::min(shard_.limits.max_packet_bytes, kLargePacket - 1);
  const mqtt::Version version = connection.version;
  const Session& session = *connection.session;
  const bool is_free = session.publishes_freely;
  // Each of a throttled client's publishes may be its last for now.
  if (!is_free && session.throttle) return false;
  const std::size_t most_bytes = most_run_bytes();
  Bytes rest = bytes;
  std::size_t size = size_;
  Entry* last = nullptr;  // While more may join it.
  for (mqtt::PublishHead head; mqtt::read_plain_head(rest, version, max_size, head);
       rest.remove_prefix(head.size)) {
    // A burst to one topic is checked and matched once.
    if (last != nullptr && mqtt::is_same_topic(head.topic, topics_[size - 1]) &&
        rest[0] == last->packets[0] && last->count < Run::kMaxCount &&
        last->size + head.size <= most_bytes) {
      last->size += head.size;
      ++last->count;
      continue;
    }
    if (size == kBatch || head.topic.size() >= max_levels || !mqtt::is_plain_topic(head.topic))
      break;
    // A plain topic does not start with '$', and a plain packet is not large.
    const bool forbidden = !is_free && !session.acl.on_publish(head.topic).allowed;
    const bool alone = forbidden || needs_own_answer(static_cast<std::uint8_t>(rest[0]));
    entries_[size] = {&connection, rest.data(), head.size, 1, alone, forbidden};
    last = alone ? nullptr : &entries_[size];
    topics_[size++] = head.topic;
  }
  if (size == size_) return false;
  bytes = rest;
  size_ = size;
  if (size_ == kBatch) route_batch();
  return true;
}

void Publisher::add(Connection& connection, Bytes packet, Bytes topic) {
  const bool forbidden =
      is_system_topic(topic) || !connection.session->acl.on_publish(topic).allowed;
  entries_[size_] = {&connection,
                     packet.data(),
                     static_cast<std::uint32_t>(packet.size()),
                     1,
                     forbidden || needs_own_answer(static_cast<std::uint8_t>(packet[0])) ||
                         packet.size() >= kLargePacket,
                     forbidden};
  topics_[size_] = topic;
  if (++size_ == kBatch) route_batch();
}

void Publisher::add_rewritten(Connection& connection, const mqtt::Publish& fields) {
  const std::size_t size = mqtt::encoded_size(fields, connection.version);
  if (size > rewritten_.spare()) {
    flush();  // The batch points into the buffer, which is about to move.
    rewritten_.reserve(std::max(size, 2 * kLargePacket));
  }
  char* const packet = rewritten_.extend(size);
  mqtt::put_publish(packet, fields, connection.version);
  add(connection, {packet, size}, fields_of({packet, size}, connection.version).topic);
}

void Publisher::begin_derived(std::size_t size, mqtt::Version version, const AckToken& token) {
  flush_derived();
  rewritten_.reserve(std::max(size, 2 * kLargePacket));
  derived_.token = token;
  derived_.version = version;
  derived_.most_run_bytes = most_run_bytes();
}

// The event that must see each message of the run that these entries make, or null.
inline Validation::Live* Publisher::judge_of(const Run& run, std::size_t first, std::size_t end) {
  Validation& validation = shard_.validation;
  if (!validation.any()) return nullptr;
  Validation::Live* const event = validation.event_of(matcher_.values(first));
  if (event == nullptr) return nullptr;
  // A QoS 2 message may be a repeat, which was counted before.
  const bool passes = run.qos() != Qos::exactly_once &&
                      validation.passes(*event, run, {&topics_[first], end - first});
  return passes ? nullptr : event;
}

void Publisher::route_judged(Validation::Live& event, const Run& run, std::size_t entry) {
  Connection& connection = *entries_[entry].connection;
  Session& session = *connection.session;
  const auto pass = [&](const Run& stretch) {
    if (connection.is_open()) return route_taken(connection, stretch, entry);
    shard_.stats[DropCause::connection_ended].add(stretch.count);
  };
  // It was taken before, perhaps under other rules, and only its PUBREC was lost.
  if (run.qos() == Qos::exactly_once &&
      session.unreleased.find(fields_of(run.packets, run.version).packet_id) != nullptr)
    return pass(run);
  shard_.validation.sift(
      event, run, session.client_id.bytes(), pass,
      [&](const mqtt::Publish& message, mqtt::Fault fault) {
        if (run.qos() == Qos::at_most_once) return;
        // A link cannot tell the publisher either. A retained value stays at its own site.
        if (!connection.is_v5() || (access::is_own_user(session.acl.user()) && !message.retain))
          return shard_.quarantine.keep_for(session, *event.event, fault, message);
        shard_.acks.send_complaint(session, {.detail = fault.detail,
                                             .packet_id = message.packet_id,
                                             .qos = run.qos(),
                                             .reason = fault.reason});
      });
}

void Publisher::route_judged_derived(Validation::Live& event, std::size_t entry) {
  const Entry& own = entries_[entry];
  const auto pass = [&](const Run& stretch) {
    AckToken token = derived_.token;
    token.weight = stretch.count;
    route(stretch, matcher_.values(entry), token);
  };
  shard_.validation.sift(event, {{own.packets, own.size}, own.count, derived_.version}, {}, pass,
                         [&](const mqtt::Publish& message, mqtt::Fault fault) {
                           shard_.quarantine.keep(*event.event, fault, message, {}, derived_.token);
                           views::Counts& counts = shard_.views.find(derived_.views[entry])->counts;
                           --counts.published;
                           ++counts[views::Skip::rejected];
                         });
}

void Publisher::route_derived() {
  matcher_.match({topics_.data(), size_});
  AckToken token = derived_.token;
  for (std::size_t next = 0; next < size_;) {
    std::size_t first = next;
    const Run run = take_run(next, derived_.version);
    if (Validation::Live* const event = judge_of(run, first, next)) {
      for (; first < next; ++first) route_judged_derived(*event, first);
    } else {
      token.weight = run.count;
      route(run, matcher_.values(first), token);
    }
    shard_.sender.flush_if_urgent();
  }
  size_ = 0;
  rewritten_.clear();
}

inline bool Publisher::is_reference(Routes routes) const {
  return shard_.views.any() && std::ranges::count(routes, Views::route_of(0).value()) != 0;
}

inline void Publisher::route_taken(Connection& connection, const Run& run, std::size_t entry) {
  if (entries_[entry].alone) {
    route_alone(connection, run, topics_[entry], matcher_.values(entry));
  } else if (connection.session->staged != 0) {
    route_each(connection, run);
  } else {
    route_together(*connection.session, run, matcher_.values(entry));
  }
}

void Publisher::route_batch() {
  matcher_.match({topics_.data(), size_});
  for (const matcher::Value value : matcher_.all_values()) {
    if (const RouteAddress route(value);
        route.shard() == shard_.index && route.kind() < RouteKind::stream)
      shard_.routes.prefetch(route.id());
  }
  for (std::size_t next = 0; next < size_;) {
    const std::size_t first = next;
    Connection& connection = *entries_[first].connection;
    const Run run = take_run(next, connection.version);
    shard_.stats[Stat::publishes_received].add(run.count);
    if (!connection.is_open()) {
      shard_.stats[DropCause::connection_ended].add(run.count);
    } else if (entries_[first].forbidden) {
      // MQTT 3.1.1 allows this acknowledgement (MQTT-3.3.5-2). The only other answer is to close
      // the connection, and the client would then repeat what its rules forbid, for ever.
      forbid(*connection.session, run,
             {connection.is_v5() ? mqtt::Reason::not_authorized : mqtt::Reason::success,
              is_system_topic(topics_[first]) ? "clients cannot publish under $SYS"
                                              : "the client may not publish to this topic"});
    } else if (is_reference(matcher_.values(first))) {
      forbid(*connection.session, run, kReferenceFault);
    } else if (Validation::Live* const event = judge_of(run, first, next)) {
      route_judged(*event, run, first);
    } else {
      route_taken(connection, run, first);
    }
    shard_.sender.flush_if_urgent();
  }
  size_ = 0;
  rewritten_.clear();
}

// Joins the entries from `next` on that can travel together, and moves `next` past them.
Run Publisher::take_run(std::size_t& next, mqtt::Version version) const {
  const Entry& head = entries_[next];
  const Routes routes = matcher_.values(next);
  std::size_t bytes = head.size;
  std::uint32_t count = head.count;
  for (++next; next < size_ && !head.alone; ++next) {
    const Entry& entry = entries_[next];
    const Routes its_routes = matcher_.values(next);
    const bool same_routes =
        its_routes.size() == routes.size() &&
        std::mismatch(routes.begin(), routes.end(), its_routes.begin()).first == routes.end();
    if (!same_routes || entry.alone || entry.packets != head.packets + bytes ||
        entry.connection != head.connection || entry.packets[0] != head.packets[0] ||
        bytes + entry.size > most_run_bytes() || count + entry.count > Run::kMaxCount) {
      break;
    }
    bytes += entry.size;
    count += entry.count;
  }
  return {{head.packets, bytes}, count, version};
}

}  // namespace switchyard
