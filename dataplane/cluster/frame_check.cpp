#include "dataplane/cluster/frame_check.h"

#include <utility>

#include "dataplane/cluster/leader_epoch_cache.h"
#include "dataplane/stream/dispatcher_host.h"
#include "dataplane/stream/entries.h"

#include "dataplane/cluster/session_entries.h"

#include "dataplane/durable/state.h"

namespace switchyard::cluster::frame {
namespace {

constexpr std::size_t kLongestRun = 128;

bool is_version(std::uint32_t number) {
  return number >= static_cast<unsigned>(mqtt::Version::v31) &&
         number <= static_cast<unsigned>(mqtt::Version::v5);
}

// Takes that many PUBLISH packets with one first byte.
bool take_packets(Bytes& packets, std::size_t count, mqtt::Version version) {
  if (count == 0 || packets.empty() || !is_version(static_cast<unsigned>(version))) return false;
  const auto first = static_cast<std::uint8_t>(packets[0]);
  if (first >> 4 != static_cast<unsigned>(mqtt::PacketType::publish) ||
      mqtt::qos_of(first) > mqtt::Qos::exactly_once)
    return false;
  for (; count > 0; --count) {
    if (!mqtt::read_header(packets).whole_in(packets)) return false;
    const mqtt::Frame packet = mqtt::take_frame(packets);
    mqtt::Publish fields;
    if (packet.first_byte() != first || !mqtt::split_publish(packet, version, fields) ||
        fields.topic.empty())
      return false;
    for (mqtt::Property property; !fields.properties.empty();) {
      if (!mqtt::next_property(fields.properties, property)) return false;
    }
  }
  return true;
}

bool is_reachable(const log::Point& point) {
  return point.position < log::kFurthestPosition && point.offset < log::kFurthestPosition;
}

// Those that are not named here may hold anything.
template <typename Body>
bool fits(const Body& /*body*/, Bytes /*tail*/) {
  return true;
}

bool fits(const Forward& forward, Bytes tail) {
  if (forward.name_size > tail.size() || forward.count > kLongestRun) return false;
  tail.remove_prefix(forward.name_size);
  const bool retains = !tail.empty() && (tail[0] & mqtt::kRetainFlag) != 0;
  if ((forward.flags & Forward::kIsRetained) != 0 &&
      (forward.count != 1 || !retains || forward.detail >= log::kFurthestPosition))
    return false;
  return take_packets(tail, forward.count, forward.version) && tail.empty();
}

bool fits(const Origin& origin) {
  return origin.partition < kSessionPartitions || origin.partition == Origin::kOwn;
}
bool fits(const Recount& recount, Bytes /*tail*/) { return fits(recount.origin); }
bool fits(const Interest& interest, Bytes /*tail*/) { return fits(interest.origin); }
bool fits(const Sync& sync, Bytes /*tail*/) { return fits(sync.origin); }
bool fits(const Members& members, Bytes /*name*/) {
  return fits(members.origin) && members.counts[0] >= members.counts[1] &&
         members.counts[1] >= members.counts[2];
}

bool fits(const RelayOpen& open, Bytes tail) {
  return std::uint64_t{open.aliases_size} + open.address_size + open.certified_name_size +
             open.proof_size <
         tail.size();
}
bool fits(const RelayOrder& order, Bytes tail) {
  return order.what != RelayOrder::kMoved || order.amount < tail.size();
}

bool is_sound_entry(const durable::record::Reader& reader, bool& is_alone) {
  Bytes tail;
  if (entry::Messages messages; reader.is(messages, tail)) {
    if (messages.client_id_size > tail.size() ||
        messages.count > (std::exchange(is_alone, false) ? 1 : kLongestRun))
      return false;
    tail.remove_prefix(messages.client_id_size);
    return take_packets(tail, messages.count, messages.version) && tail.empty();
  }
  if (entry::Context context; reader.is(context, tail)) return is_alone = true;
  const auto is_sound = [&](const durable::record::Holder& holder) {
    return holder.node - 1U < kLastNode && holder.client_id_size != 0 &&
           durable::StoredHolder().read(holder, tail);
  };
  if (entry::Claim claim; reader.is(claim, tail)) return is_sound(claim.holder);
  if (entry::Reclaim reclaim; reader.is(reclaim, tail)) return is_sound(reclaim.holder);
  if (entry::Reclaimed reclaimed; reader.is(reclaimed, tail))
    return reclaimed.node - 1U < kLastNode;

  if (entry::ImportQueue queue; reader.is(queue, tail)) return queue.client_id_size <= tail.size();
  entry::Release release;
  entry::Import import;
  return reader.is(release, tail) || reader.is(import, tail);
}

bool are_sound_entries(Bytes entries) {
  bool is_alone = false;
  for (durable::record::Reader reader(entries); !reader.is_at_end();) {
    if (!reader.next() || !is_sound_entry(reader, is_alone)) return false;
  }
  return true;
}

// The owner of the links' log checks its entries.
bool fits(const Append& append, Bytes entries) {
  if (append.group.is_for_sessions())
    return append.group.part < kSessionPartitions && are_sound_entries(entries);
  if (append.group.is_internal()) return true;
  std::uint64_t count = 0;
  while (entries.size() >= sizeof(stream::EntryHeader)) {
    const auto entry = load<stream::EntryHeader>(entries.data());
    if (sizeof entry + entry.key_size > entries.size()) return false;
    entries.remove_prefix(sizeof entry + entry.key_size);
    if (!take_packets(entries, entry.count, entry.version)) return false;
    count += entry.count;
  }
  return entries.empty() && count == append.count && count != 0 && !append.group.is_subscription();
}

bool fits(const Appended& /*appended*/, Bytes refusals) {
  for (; refusals.size() >= sizeof(Refusal); refusals.remove_prefix(sizeof(Refusal))) {
    if (load<Refusal>(refusals.data()).cause >= Refusal::kCauses) return false;
  }
  return refusals.empty();
}

bool fits(const BeginEpoch& begin_epoch, Bytes epoch_cache) {
  return is_reachable(begin_epoch.start) && LeaderEpochCache::decode(epoch_cache);
}

bool fits(const Copy& copy, Bytes tail) {
  return copy.producers <= tail.size() / sizeof(ProducerSequence) &&
         copy.position < log::kFurthestPosition && is_reachable(copy.high_water);
}

bool fits(const Fetch& fetch, Bytes /*tail*/) {
  return fetch.purpose <= static_cast<unsigned>(stream::Fetch::Purpose::sweep) &&
         fetch.bytes <= 16 * kMiB &&
         (fetch.group.is_subscription()
              ? fetch.group.id == fetch.subscription
              : fetch.group.id == fetch.stream && fetch.group.part < stream::kMostPartitions);
}

bool fits(const Fetched& fetched, Bytes tail) {
  return is_reachable(fetched.next) &&
         (fetched.is_damaged != 0 || tail.size() <= fetched.next.position);
}
bool fits(const Join& join, Bytes /*tail*/) { return join.slots != 0 && join.slots <= UINT16_MAX; }
bool fits(const Settle& settle, Bytes /*tail*/) {
  return settle.outcome <= static_cast<unsigned>(stream::Outcome::too_large);
}

bool fits(const Lease& lease, Bytes packet) {
  return is_version(lease.version) &&
         take_packets(packet, 1, static_cast<mqtt::Version>(lease.version)) && packet.empty();
}

bool fits(const GaugePoll& gauge_poll, Bytes /*tail*/) {
  return gauge_poll.shard < gauge_poll.shards;
}
bool fits(const Gauges& /*gauges*/, Bytes tail) { return tail.size() % sizeof(GaugeValues) == 0; }

template <typename... Bodies>
bool is_sound_as_one_of(Bytes frame) {
  return ((type_of(frame) == Bodies::kType && frame.size() >= kPrefix + 1 + sizeof(Bodies) &&
           fits(body_of<Bodies>(frame), tail_of<Bodies>(frame))) ||
          ...);
}

}  // namespace

const char* check(Bytes frame, bool is_request) {
  if (frame.size() <= kPrefix || size_of(frame) != frame.size()) return "a frame has no type";
  if (is_request) {
    return is_sound_as_one_of<Forward, Append, Copy, Settle, Fetch, Heartbeat, Recount, Interest,
                              Members, Sync, Ready, RelayInput, RelayNote, RelayOpen, Missed, Evict,
                              BeginEpoch, CursorCopy, Join, Leave, GaugePoll, RetainedMark>(frame)
               ? nullptr
               : "a request is unknown or malformed";
  }
  return is_sound_as_one_of<ForwardAck, Appended, FollowerAck, Lease, Fetched, Heartbeat, Synced,
                            RelayOutput, RelayOrder, JoinResult, Gauges>(frame)
             ? nullptr
             : "an answer is unknown or malformed";
}

}  // namespace switchyard::cluster::frame
