// What a named subscription tells the control plane. Plain values; any thread.
#pragma once

#include <string>

#include "dataplane/stream/entries.h"

namespace switchyard::stream {

struct Pulled {
  MessageCopy message;
  std::uint32_t attempt = 1;
  std::uint64_t ack_id = 0;  // One from before a restart or a seek acknowledges nothing.
};

struct DeadLetter {
  std::uint64_t number = 0;  // Its index among the subscription's dead letters.
  MessageCopy message;
  std::uint32_t attempts = 0;
  std::string reason;
};

}  // namespace switchyard::stream
