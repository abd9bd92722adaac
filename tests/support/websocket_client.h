// What a WebSocket client sends, as bytes.
#pragma once

#include <string>

#include "dataplane/framing/websocket_frames.h"

namespace switchyard::testing {

// The key is the example in RFC 6455.
inline constexpr Bytes kUpgradeRequest =
    "GET /mqtt HTTP/1.1\r\nHost: broker\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Protocol: mqtt\r\n\r\n";

inline std::string masked_frame(Bytes payload, framing::Opcode opcode = framing::Opcode::binary,
                                bool is_final = true) {
  constexpr Bytes kMask = "\x37\xfa\x21\x3d";
  framing::ScratchBuffer header;
  framing::put_frame_header(header, opcode, payload.size());
  std::string frame(header.bytes());
  if (!is_final) frame[0] = static_cast<char>(frame[0] & 0x7F);
  frame[1] = static_cast<char>(frame[1] | 0x80);
  frame += kMask;
  for (std::size_t at = 0; at < payload.size(); ++at)
    frame += static_cast<char>(payload[at] ^ kMask[at % 4]);
  return frame;
}

}  // namespace switchyard::testing
