// The input is one frame of the protocol between nodes, behind its size. What passes the check must
// be safe to take apart as its handler does.
#include "dataplane/base/assert.h"
#include "dataplane/cluster/frame_check.h"
#include "dataplane/cluster/leader_epoch_cache.h"
#include "dataplane/cluster/session_entries.h"
#include "dataplane/stream/entries.h"

namespace switchyard::cluster::frame {
namespace {

void take_packets(Bytes packets, std::size_t count, mqtt::Version version) {
  for (; count > 0; --count) {
    mqtt::Publish fields;
    SWITCHYARD_ASSERT(mqtt::split_publish(mqtt::take_frame(packets), version, fields));
  }
  SWITCHYARD_ASSERT(packets.empty());
}

void take_session_entries(Bytes entries) {
  for (durable::record::Reader reader(entries); reader.next();) {
    Bytes tail;
    if (entry::Messages messages; reader.is(messages, tail))
      take_packets(tail.substr(messages.client_id_size), messages.count, messages.version);
  }
}

// The owner of the links' log checks its entries itself.
void take_entries(const Append& append, Bytes entries) {
  if (append.group.is_for_sessions()) return take_session_entries(entries);
  if (append.group.is_internal()) return;
  log::Frame stored{.body = entries};
  stored.header.count = append.count;
  std::size_t count = 0;
  stream::Entries reader(stored);
  for (stream::ParsedMessage message; reader.next(message); ++count) stream::copy_of(message, 0);
  SWITCHYARD_ASSERT(count == append.count);
}

void take_epoch_cache(Bytes bytes, const log::Point& end) {
  const std::optional<LeaderEpochCache> epoch_cache = LeaderEpochCache::decode(bytes);
  SWITCHYARD_ASSERT(epoch_cache && (bytes.empty() || epoch_cache->encode() == bytes));
  SWITCHYARD_ASSERT(epoch_cache->shared_with(*epoch_cache, end) == end);
}

void take_apart(Bytes whole) {
  const bool is_request = check(whole, true) == nullptr;
  const bool is_answer = check(whole, false) == nullptr;
  if (!is_request && !is_answer) return;
  SWITCHYARD_ASSERT((is_request && is_answer) == (type_of(whole) == Type::heartbeat));
  if (type_of(whole) == Type::forward) {
    const auto forward = body_of<Forward>(whole);
    take_packets(tail_of<Forward>(whole).substr(forward.name_size), forward.count, forward.version);
  } else if (type_of(whole) == Type::lease) {
    take_packets(tail_of<Lease>(whole), 1,
                 static_cast<mqtt::Version>(body_of<Lease>(whole).version));
  } else if (type_of(whole) == Type::append) {
    take_entries(body_of<Append>(whole), tail_of<Append>(whole));
  } else if (type_of(whole) == Type::begin_epoch) {
    take_epoch_cache(tail_of<BeginEpoch>(whole), body_of<BeginEpoch>(whole).start);
  }
}

}  // namespace
}  // namespace switchyard::cluster::frame

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace switchyard;
  // Of its exact size, so that an overrun shows.
  std::vector<char> whole(cluster::frame::kPrefix + size);
  put(put(whole.data(), bytes_of(static_cast<std::uint32_t>(size))),
      {reinterpret_cast<const char*>(data), size});
  cluster::frame::take_apart({whole.data(), whole.size()});
  return 0;
}
