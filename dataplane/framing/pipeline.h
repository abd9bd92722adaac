// One connection's layers in their order: PROXY, TLS, WebSocket. Each is optional. One thread at a
// time, which may change.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "dataplane/framing/tls_stream.h"
#include "dataplane/framing/websocket_frames.h"

namespace switchyard::framing {

struct Layers {
  bool proxy = false;
  TlsContext::Shared tls;
  bool websocket = false;
};

// Shared by the pipelines of a thread. They only append to the first two.
struct Workspace {
  ScratchBuffer stream;  // MQTT's bytes, from the peer.
  ScratchBuffer wire;    // For the peer.
  ScratchBuffer decrypted;
  ScratchBuffer framed;
};

class Pipeline {
 public:
  explicit Pipeline(const Layers& layers);

  // For the side that has dialled: writes the first message of TLS.
  LayerFault begin(Workspace& space) { return tls_->receive({}, space.stream, space.wire); }
  // It keeps only an unfinished header, request or record. After a fault it takes nothing more.
  LayerFault receive(Bytes bytes, Workspace& space);
  // Needs `can_send`. The pieces make one WebSocket frame.
  LayerFault send(std::span<const Bytes> pieces, Workspace& space);
  // Answers the last ping, if that has not been done.
  void answer_ping(Workspace& space);
  // WebSocket's Close and TLS's close_notify, as far as they apply. Nothing is sent after it.
  void send_close(Workspace& space);

  bool is_established() const { return !awaits_proxy_ && !is_shaking_hands() && !awaits_upgrade_; }
  bool can_send() const { return is_established() && !is_silent_; }
  // Whether the next bytes may cost a signature.
  bool is_shaking_hands() const { return tls_ && !tls_->is_established(); }
  // Whether bytes need not pass through it any more.
  bool is_transparent() const { return !awaits_proxy_ && !tls_ && !frames_; }
  bool peer_has_left() const {
    return (tls_ && tls_->peer_has_left()) || (frames_ && frames_->close_code());
  }

  // What the PROXY header gave, or nothing.
  const std::string& client() const { return client_; }
  std::string certified_name() const { return tls_ ? tls_->certified_name() : std::string(); }
  // Null without TLS.
  TlsStream* tls() { return tls_ ? &*tls_ : nullptr; }

 private:
  LayerFault pass_up(Bytes bytes, Workspace& space);
  LayerFault receive_frames(Bytes bytes, Workspace& space);
  template <typename Read>
  auto read_head(Bytes& bytes, std::size_t largest, Read read);
  template <typename Compose>
  LayerFault pass_down(Workspace& space, Compose compose);

  std::optional<TlsStream> tls_;
  std::optional<FrameReader> frames_;
  std::string head_;  // The part of a PROXY header or an HTTP request that has come.
  std::string client_;
  bool awaits_proxy_;
  bool awaits_upgrade_;
  bool is_silent_ = false;
  bool has_failed_ = false;
};

}  // namespace switchyard::framing
