// The input is a packet. Every decoder gets it, what they accept must encode to the same bytes,
// and the short cut for PUBLISH must accept nothing that the full check refuses.
#include <vector>

#include "dataplane/base/assert.h"
#include "dataplane/mqtt/client_packets.h"
#include "dataplane/mqtt/plain.h"

namespace switchyard::mqtt {
namespace {

constexpr std::size_t kMaxLevels = 256;

void check_publish_paths(const Frame& frame, Version version) {
  Publish publish;
  const bool accepted = frame.type() == PacketType::publish && frame.has_shortest_length() &&
                        split_publish(frame, version, publish) &&
                        !check_publish(publish, kMaxLevels);
  if (accepted) SWITCHYARD_ASSERT(encode_publish(publish, version) == frame.packet);
  PublishHead head;
  if (read_plain_head(frame.packet, version, SIZE_MAX, head) && head.topic.size() < kMaxLevels &&
      is_plain_topic(head.topic) && are_plain_properties(head.properties)) {
    SWITCHYARD_ASSERT(head.properties == publish.properties &&
                      find_property(head.properties, PropertyId::topic_alias).encoded.empty());
    SWITCHYARD_ASSERT(accepted && head.size == frame.packet.size() &&
                      is_same_text(head.topic, publish.topic));
    SWITCHYARD_ASSERT(!check_topic(head.topic, kMaxLevels));
  }
}

void check_filter_list(const Frame& frame, Version version) {
  FilterList list;
  if (decode_filter_list(frame, version, list)) return;
  const Bytes entries = list.entries;
  std::vector<FilterRequest> requests;
  for (FilterRequest request; list.next(request);) requests.push_back(request);
  SWITCHYARD_ASSERT(
      encode_filter_list(frame.type(), version, list.packet_id, requests).ends_with(entries));
}

void check(Bytes input) {
  PublishHead head;
  const Header header = read_header(input);
  SWITCHYARD_ASSERT(header.whole_in(input) ||
                    !read_plain_head(input, Version::v311, SIZE_MAX, head));
  if (!header.whole_in(input)) return;
  const Frame frame = header.frame_in(input);

  Connect connect;
  if (!decode_connect(frame, kMaxLevels, connect) && connect.version != Version::v31) {
    SWITCHYARD_ASSERT(encode_connect(connect).ends_with(frame.body()));
  }
  for (const Version version : {Version::v31, Version::v311, Version::v5}) {
    check_publish_paths(frame, version);
    check_filter_list(frame, version);
    Ack ack;
    if (!decode_ack(frame, version, ack))
      SWITCHYARD_ASSERT(ack.packet_id == load_u16(frame.body().data()));
    Disconnect disconnect;
    if (!decode_disconnect(frame, version, disconnect))
      SWITCHYARD_ASSERT(version == Version::v5 || frame.body().empty());
    decode_connack(frame, version);
    decode_filter_ack(frame, version);
  }
}

}  // namespace
}  // namespace switchyard::mqtt

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::mqtt::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
