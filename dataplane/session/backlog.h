// The part of a queue that has spilled to disk. Its shard's thread only.
#pragma once

#include <cstdint>
#include <map>

#include "dataplane/log/format.h"

namespace switchyard {

namespace log {
class Log;
}

struct SessionStore;

struct Backlog {
  log::Log* log = nullptr;
  log::Point cursor;
  std::uint64_t session = 0;  // The serial under which it is stored, or 0 for a clean session's.
  SessionStore* store = nullptr;
  // A session partition has the items in its own log, under this id. `log` is then a scratch copy,
  // which begins at the offset `base`.
  std::uint64_t id = 0;
  std::uint64_t base = 0;

  // For each payload log that it refers to, the bytes that it has yet to read there.
  std::map<std::uint64_t, std::uint64_t> shares;
  std::uint64_t shared_bytes = 0;        // Their sum.
  std::uint64_t frame_shared_bytes = 0;  // What the frame that is being written refers to.

  std::uint64_t at_most_once_bytes = 0;
  std::size_t awaited_bytes = 0;  // The size of a message that there was no memory to read.
  bool is_being_read = false;
  bool is_abandoned = false;  // Another node leads its partition now.
  bool has_group_messages = false;
};

}  // namespace switchyard
