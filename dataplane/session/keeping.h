// What a persistent session has besides, so that it can be kept on disk. Its shard's thread only.
#pragma once

#include <cstdint>

#include "dataplane/log/format.h"

namespace switchyard {

namespace log {
class Log;
}

struct Keeping {
  std::uint64_t serial = 0;
  std::uint32_t last_number = 0;  // Of its deliveries.
  std::uint32_t replies_due = 0;  // That wait for a commit.

  // The commits that hold its subscriptions, the packet ids of its unsent QoS 2 messages, and the
  // last PUBREC that it got.
  std::uint64_t subscribed = 0;
  std::uint64_t launched = 0;
  std::uint64_t released = 0;

  // Where its queue goes on, while it has spilled.
  log::Log* backlog = nullptr;
  log::Point cursor;
  bool is_refilling = false;
};

}  // namespace switchyard
