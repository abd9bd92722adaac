// One connection to another node: writes frames to it, and cuts what it brings into checked frames.
// One shard's thread only.
#pragma once

#include "dataplane/cluster/frame_check.h"
#include "dataplane/cluster/node_state.h"
#include "dataplane/connections/module.h"

namespace switchyard::cluster {

class PeerConnection {
 public:
  PeerConnection(Sender& sender, Connection& connection, const PeerIdentity& identity, Instant now)
      : far_end(identity), last_heard(now), sender_(sender), connection_(connection) {}

  Connection& connection() const { return connection_; }
  std::size_t unsent_bytes() const { return connection_.output.size(); }

  template <typename Body, typename... Tails>
  void send(const Body& body, Tails... tails) {
    const std::size_t tail_size = (Bytes(tails).size() + ... + 0);
    const frame::Head head(body, tail_size);
    [[maybe_unused]] char* to =
        put(connection_.output.extend(head.bytes().size() + tail_size), head.bytes());
    ((to = put(to, tails)), ...);
    sender_.touch(connection_);
  }
  void send_frames(Bytes frames) {
    if (frames.empty()) return;
    connection_.output.append(frames);
    sender_.touch(connection_);
  }

  // `take` gets each frame, which stays in place until `let_go` is called.
  template <typename OnFrame, typename LetGo>
  void receive(Bytes bytes, OnFrame take, LetGo let_go) {
    Buffer& partial = connection_.partial;
    while (!partial.empty() && !bytes.empty() && fault == nullptr) {
      const Bytes more = bytes.substr(0, needed_by(partial.bytes()) - partial.size());
      partial.append(more);
      bytes.remove_prefix(more.size());
      if (!take_whole(partial.bytes(), take).empty()) continue;
      let_go();
      partial.clear();
    }
    bytes = take_whole(bytes, take);
    let_go();
    if (fault == nullptr) partial.append(bytes);
  }

  const PeerIdentity far_end;
  Instant last_heard;
  const char* fault = nullptr;  // Why it is to be closed.

 private:
  static std::size_t needed_by(Bytes start) {
    return start.size() < frame::kPrefix ? frame::kPrefix : frame::size_of(start);
  }

  template <typename OnFrame>
  Bytes take_whole(Bytes bytes, OnFrame take) {
    while (fault == nullptr && bytes.size() >= frame::kPrefix) {
      const std::size_t size = frame::size_of(bytes);
      if (size > frame::kLargest) fault = "a frame is too large";
      if (size > bytes.size() || fault != nullptr) break;
      fault = frame::check(bytes.substr(0, size), !far_end.was_dialled_here);
      if (fault == nullptr) take(bytes.substr(0, size));
      bytes.remove_prefix(size);
    }
    return bytes;
  }

  Sender& sender_;
  Connection& connection_;
};

}  // namespace switchyard::cluster
