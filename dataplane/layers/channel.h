// A connection of a listener that has layers. It moves with the connection from shard to shard.
#pragma once

#include <string>

#include "dataplane/framing/pipeline.h"
#include "dataplane/io/transport.h"

namespace switchyard::layers {

struct Channel {
  explicit Channel(const framing::Layers& layers) : pipeline(layers) {}

  framing::Pipeline pipeline;
  std::uint16_t listener = 0;  // The one that accepted it. A peer connection has none.
  std::string unsent;          // For the wire, in front of anything new.

  // What the shard wants, and what it has yet to be told.
  io::Reading reading = io::Reading::off;
  bool owes_writable = false;
  bool owes_end = false;
  // The shard's next byte has been taken already. See `Outflow`.
  bool is_a_byte_ahead = false;
  // It had its one event under Reading::once, so nothing may start that would hinder a detach.
  bool is_parked = false;

  // The socket below.
  bool awaits_room = false;
  bool send_failed = false;
  bool finishes = false;  // It is shut for sending once nothing is unsent, and input is dropped.
  bool has_finished = false;
  bool input_ended = false;

  bool passes_through = false;     // Only its PROXY header set it apart from a plain socket.
  bool is_unsettled = false;       // It is on the transport's list.
  std::uint64_t line_ticket = 0;   // Not 0 while its bytes wait in the handshake line.
  bool has_been_answered = false;  // Its handshake has cost something.
};

}  // namespace switchyard::layers
