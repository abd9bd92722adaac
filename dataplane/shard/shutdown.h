// Stops a shard in order: no new clients or publishes, then what was taken is sent, then each
// client is told. One shard's thread only.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dataplane/base/time.h"
#include "dataplane/io/transport.h"

namespace switchyard {

class Commits;
class Connections;
class Runtime;

class Shutdown {
 public:
  Shutdown(Runtime& runtime, io::Transport& transport, Commits& commits, Connections& connections)
      : runtime_(runtime), transport_(transport), commits_(commits), connections_(connections) {}

  std::size_t advance();

 private:
  bool has_drained();
  bool has_stored();

  Runtime& runtime_;
  io::Transport& transport_;
  Commits& commits_;
  Connections& connections_;
  Instant deadline_;
  std::uint64_t barrier_ = 0;
  int barriers_left_ = 3;
};

}  // namespace switchyard
