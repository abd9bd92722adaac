#include "control/links/connection/frames.h"

#include <algorithm>

#include "control/links/connection/connection.h"
#include "dataplane/mqtt/encode.h"
#include "dataplane/values/links.h"

namespace switchyard::links {

void append_frame_head(std::string& stream, FrameType type, std::size_t body_size) {
  char head[SiteFrame::kHeadSize] = {static_cast<char>(type)};
  mqtt::put_u32(head + 1, static_cast<std::uint32_t>(body_size));
  stream.append(head, sizeof head);
}

void append_frame(std::string& stream, FrameType type, Bytes body) {
  append_frame_head(stream, type, body.size());
  stream += body;
}

std::optional<SiteFrame> take_site_frame(Bytes& stream) {
  mqtt::Reader reader(stream);
  const auto type = static_cast<FrameType>(reader.u8());
  const std::size_t size = reader.u32();
  if (size > SiteFrame::kLargestBody) throw LinkFailure("the far site sent too large a frame");
  const SiteFrame frame{type, reader.take(size)};
  if (!reader.ok()) return std::nullopt;
  stream = reader.rest();
  return frame;
}

std::string Hello::encode() const {
  mqtt::Writer body;
  body.u16(version);
  for (const std::uint64_t number : {site, link, spool_size}) put_u64(body, number);
  return body.counted(name).u8(syncs_retained).bytes();
}

std::optional<Hello> Hello::decode(Bytes body) {
  mqtt::Reader reader(body);
  Hello hello{reader.u16(), take_u64(reader), take_u64(reader), take_u64(reader),
              std::string(reader.counted())};
  if (hello.version == kProtocolVersion && !reader.ok()) return std::nullopt;
  hello.syncs_retained = !reader.empty() && reader.u8() != 0;
  return hello;
}

std::string encode_scope(const LinkAcl& acl) {
  mqtt::Writer body;
  for (const AllowDenyList* const lists : {&acl.outbound, &acl.inbound}) {
    for (const auto* const keys : {&lists->allow, &lists->deny}) {
      body.u8(keys->size());
      for (const std::string& key : *keys) body.counted(key);
    }
  }
  return body.bytes();
}

std::optional<LinkAcl> decode_scope(Bytes body) {
  mqtt::Reader reader(body);
  LinkAcl acl;
  for (AllowDenyList* const lists : {&acl.outbound, &acl.inbound}) {
    for (auto* const keys : {&lists->allow, &lists->deny}) {
      keys->resize(reader.u8());
      for (std::string& key : *keys) {
        if (!take_key(reader, key)) return std::nullopt;
      }
    }
  }
  if (!reader.ok()) return std::nullopt;
  return acl;
}

std::string tunnel_packets(Bytes stream, std::size_t largest_packet, bool is_first) {
  constexpr std::size_t kOverhead = mqtt::kMaxHeaderSize + kTunnelMark.size() + 1;
  const std::size_t most = std::clamp(largest_packet, 2 * kOverhead, 16 * kKiB) - kOverhead;
  std::string packets;
  packets.reserve(stream.size() + (stream.size() / most + 1) * kOverhead);
  for (; !stream.empty(); is_first = false) {
    const Bytes part = stream.substr(0, most);
    stream.remove_prefix(part.size());
    char head[kOverhead] = {static_cast<char>(first_byte_of(mqtt::PacketType::auth))};
    char* end = put(mqtt::put_varint(head + 1, kTunnelMark.size() + 1 + part.size()), kTunnelMark);
    *end++ = is_first ? kFirstPacket : kLaterPacket;
    packets.append(head, end).append(part);
  }
  return packets;
}

}  // namespace switchyard::links
