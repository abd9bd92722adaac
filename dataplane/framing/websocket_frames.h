// WebSocket frames (RFC 6455 5). One thread at a time.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "dataplane/framing/fault.h"
#include "dataplane/framing/scratch.h"

namespace switchyard::framing {

enum class Opcode : std::uint8_t {
  continuation = 0,
  text = 1,
  binary = 2,
  close = 8,
  ping = 9,
  pong = 10,
};

enum class CloseCode : std::uint16_t { normal = 1000, protocol_error = 1002, wrong_type = 1003 };

void put_frame_header(ScratchBuffer& out, Opcode opcode, std::size_t payload_bytes);
void put_close_frame(ScratchBuffer& out, CloseCode code);

using FrameMask = std::array<char, 4>;
// A whole frame, as a client sends it.
void put_masked_frame(ScratchBuffer& out, Opcode opcode, Bytes payload, FrameMask mask);

// MQTT-6.0.0-2: packets need not line up with frames. So a payload is passed on as it arrives, and
// a frame of any size takes no memory.
class FrameReader {
 public:
  // RFC 6455 5.1: a client masks its frames, and a server does not.
  explicit FrameReader(bool reads_client = true) : reads_client_(reads_client) {}

  // Appends the payloads of binary messages to `payloads`. It stops for good at a Close or a fault.
  LayerFault read(Bytes bytes, ScratchBuffer& payloads);

  // What to answer with, once it has stopped.
  std::optional<CloseCode> close_code() const { return close_code_; }
  // RFC 6455 5.5.3: of several pings, only the last needs an answer.
  std::optional<std::string> take_ping() { return std::exchange(ping_, std::nullopt); }

 private:
  bool gather_header(Bytes& bytes);
  LayerFault begin_frame();
  LayerFault end_frame();
  void unmask(Bytes masked, char* to);
  LayerFault fail(const char* detail, CloseCode code = CloseCode::protocol_error);
  bool is_control() const { return opcode_ >= Opcode::close; }

  std::uint64_t payload_left_ = 0;
  std::array<char, 14> header_{};
  std::uint8_t header_size_ = 0;
  FrameMask mask_{};  // Turned so that it starts at the next byte.
  Opcode opcode_{};
  bool reads_client_;
  bool in_message_ = false;
  std::optional<CloseCode> close_code_;
  std::string control_;  // At most 125 bytes.
  std::optional<std::string> ping_;
};

}  // namespace switchyard::framing
