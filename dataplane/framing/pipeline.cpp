#include "dataplane/framing/pipeline.h"

#include "dataplane/framing/proxy_header.h"
#include "dataplane/framing/websocket_upgrade.h"

namespace switchyard::framing {

Pipeline::Pipeline(const Layers& layers)
    : awaits_proxy_(layers.proxy), awaits_upgrade_(layers.websocket) {
  if (layers.tls) tls_.emplace(layers.tls);
  if (layers.websocket) frames_.emplace();
}

// Leaves in `bytes` what lies behind the head.
template <typename Read>
auto Pipeline::read_head(Bytes& bytes, std::size_t largest, Read read) {
  const std::size_t before = head_.size();
  head_.append(bytes.substr(0, largest - before));
  auto head = read(head_);
  bytes.remove_prefix(head.size != 0 ? head.size - before : bytes.size());
  if (head.size != 0 || head.fault) std::string().swap(head_);
  return head;
}

template <typename Compose>
LayerFault Pipeline::pass_down(Workspace& space, Compose compose) {
  if (is_silent_) return {};
  space.framed.clear();
  compose(tls_ ? space.framed : space.wire);
  const LayerFault fault = tls_ ? tls_->send(space.framed.bytes(), space.wire) : LayerFault{};
  is_silent_ = static_cast<bool>(fault);
  return fault;
}

LayerFault Pipeline::receive(Bytes bytes, Workspace& space) {
  if (has_failed_ || peer_has_left()) return {};
  const LayerFault fault = pass_up(bytes, space);
  has_failed_ = static_cast<bool>(fault);
  if (has_failed_) send_close(space);
  return fault;
}

LayerFault Pipeline::pass_up(Bytes bytes, Workspace& space) {
  if (awaits_proxy_) {
    ProxyHeader header = read_head(bytes, kLargestProxyHeader, read_proxy_header);
    if (header.size == 0) return header.fault;
    client_ = std::move(header.client);
    awaits_proxy_ = false;
  }
  if (bytes.empty()) return {};
  if (!tls_) {
    if (frames_) return receive_frames(bytes, space);
    space.stream.append(bytes);
    return {};
  }
  space.decrypted.clear();
  const LayerFault fault =
      tls_->receive(bytes, frames_ ? space.decrypted : space.stream, space.wire);
  if (fault) is_silent_ = true;
  // The records before a bad one were sound.
  const LayerFault above =
      space.decrypted.empty() ? LayerFault{} : receive_frames(space.decrypted.bytes(), space);
  return fault ? fault : above;
}

LayerFault Pipeline::receive_frames(Bytes bytes, Workspace& space) {
  if (awaits_upgrade_) {
    const Upgrade upgrade = read_head(bytes, kLargestUpgradeRequest, read_upgrade);
    const LayerFault unsent =
        pass_down(space, [&](ScratchBuffer& out) { out.append(upgrade.response); });
    if (unsent) return unsent;
    if (upgrade.size == 0) return upgrade.fault;
    awaits_upgrade_ = false;
  }
  return frames_->read(bytes, space.stream);
}

LayerFault Pipeline::send(std::span<const Bytes> pieces, Workspace& space) {
  if (tls_ && !frames_ && pieces.size() == 1) {
    const LayerFault fault = tls_->send(pieces[0], space.wire);
    is_silent_ = static_cast<bool>(fault);
    return fault;
  }
  return pass_down(space, [&](ScratchBuffer& out) {
    std::size_t size = 0;
    for (const Bytes piece : pieces) size += piece.size();
    if (frames_) put_frame_header(out, Opcode::binary, size);
    for (const Bytes piece : pieces) out.append(piece);
  });
}

void Pipeline::answer_ping(Workspace& space) {
  const std::optional<std::string> ping = frames_ ? frames_->take_ping() : std::nullopt;
  if (!ping) return;
  pass_down(space, [&](ScratchBuffer& out) {
    put_frame_header(out, Opcode::pong, ping->size());
    out.append(*ping);
  });
}

void Pipeline::send_close(Workspace& space) {
  if (frames_ && !awaits_upgrade_) {
    pass_down(space, [&](ScratchBuffer& out) {
      put_close_frame(out, frames_->close_code().value_or(CloseCode::normal));
    });
  }
  if (tls_ && tls_->is_established() && !is_silent_) tls_->send_close(space.wire);
  is_silent_ = true;
}

}  // namespace switchyard::framing
