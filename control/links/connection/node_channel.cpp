#include "control/links/connection/node_channel.h"

#include "control/links/connection/frames.h"

namespace switchyard::links {
namespace {

// The host writes to each of its tunnels once a second.
constexpr Duration kLongestRelaySilence = std::chrono::seconds(15);

// A message's first byte.
enum class NodeMessageType : std::uint8_t {
  from_tunnel = 1,  // The tunnel, its `TunnelUser`, that user's name, and the piece's bytes.
  to_tunnel = 2,    // The tunnel, whether to close it, and packets.
  import = 3,       // The piece's name, and its records.
};
enum class TunnelUser : std::uint8_t { none, stored, certificate };

mqtt::Writer about_tunnel(NodeMessageType type, const TunnelId& tunnel) {
  mqtt::Writer writer;
  writer.u8(type).u16(tunnel.shard).u32(tunnel.index).u32(tunnel.generation);
  writer.counted(tunnel.client_id);
  return writer;
}

TunnelId take_tunnel(mqtt::Reader& reader) {
  return {reader.u16(), reader.u32(), reader.u32(), std::string(reader.counted())};
}

}  // namespace

NodeChannel::Input NodeChannel::take_input(Instant now) {
  Input input{gateway_.take_pieces()};
  for (const NodeMessage& message : gateway_.take_node_messages()) take(message, now, input);
  return input;
}

// A stream with a hole in it cannot go on, in either direction. Its site dials again.
void NodeChannel::take(const NodeMessage& message, Instant now, Input& input) {
  if (message.follows_gap) {
    input.pieces.push_back({{.node = message.node}});
    if (message.node == host_) {
      std::erase_if(relayed_, [&](const auto& each) {
        if (each.second.has_answered) gateway_.send(each.first, {}, true);
        return each.second.has_answered;
      });
    }
  }
  mqtt::Reader reader(message.bytes);
  const auto type = static_cast<NodeMessageType>(reader.u8());
  if (type == NodeMessageType::import) {
    Import import{message.node, take_u64(reader), std::string(reader.rest())};
    if (reader.ok()) input.imports.push_back(std::move(import));
    return;
  }
  TunnelPiece piece{take_tunnel(reader)};
  const std::uint8_t detail = reader.u8();
  if (type == NodeMessageType::to_tunnel) {
    const auto relayed = relayed_.find(piece.from);
    if (!reader.ok() || message.node != host_ || relayed == relayed_.end()) return;
    relayed->second = {now, true};
    gateway_.send(piece.from, std::string(reader.rest()), detail != 0);
    if (detail != 0) relayed_.erase(relayed);
    return;
  }
  access::User user{.name = std::string(reader.counted()),
                    .is_stored = static_cast<TunnelUser>(detail) == TunnelUser::stored};
  if (type != NodeMessageType::from_tunnel || !reader.ok()) return;
  if (static_cast<TunnelUser>(detail) != TunnelUser::none)
    piece.user = std::make_shared<access::User>(std::move(user));
  piece.from.node = message.node;
  piece.bytes = reader.rest();
  input.pieces.push_back(std::move(piece));
}

void NodeChannel::send(const TunnelId& tunnel, std::string packets, bool is_last) {
  if (tunnel.node == 0) return gateway_.send(tunnel, std::move(packets), is_last);
  gateway_.send_to_node(
      tunnel.node, about_tunnel(NodeMessageType::to_tunnel, tunnel).u8(is_last).bytes() + packets);
}

void NodeChannel::refuse(const TunnelId& tunnel, Bytes reason) {
  std::string stream;
  append_frame(stream, FrameType::refusal, reason);
  send(tunnel, tunnel_packets(stream, SIZE_MAX, false), true);
}

void NodeChannel::send(const Import& import) {
  mqtt::Writer head;
  put_u64(head.u8(NodeMessageType::import), import.name);
  gateway_.send_to_node(import.node, head.bytes() + import.records);
}

void NodeChannel::relay(std::uint8_t host, const TunnelPiece& piece, Instant now) {
  if (piece.bytes.empty()) {
    relayed_.erase(piece.from);
  } else {
    relayed_.try_emplace(piece.from, Relayed{now});
  }
  TunnelUser user = TunnelUser::none;
  if (piece.user != nullptr)
    user = piece.user->is_stored ? TunnelUser::stored : TunnelUser::certificate;
  mqtt::Writer head = about_tunnel(NodeMessageType::from_tunnel, piece.from);
  head.u8(user).counted(piece.user != nullptr ? Bytes(piece.user->name) : Bytes());
  gateway_.send_to_node(host, head.bytes() + piece.bytes);
}

void NodeChannel::follow_host(std::uint8_t host, Instant now) {
  const bool has_moved = std::exchange(host_, host) != host;
  std::erase_if(relayed_, [&](const auto& each) {
    const bool ends = has_moved || now - each.second.last_heard > kLongestRelaySilence;
    if (ends) gateway_.send(each.first, {}, true);
    return ends;
  });
}

}  // namespace switchyard::links
