// Stops a shard in order: no new clients or publishes, then what was taken is sent, then each
// client is told. One shard's thread only.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dataplane/base/time.h"

namespace switchyard {

class Shard;

class Shutdown {
 public:
  explicit Shutdown(Shard& shard) : shard_(shard) {}

  bool has_begun() const { return stage_ != Stage::running; }
  bool has_closed_connections() const { return stage_ >= Stage::closing; }

  std::size_t advance();

 private:
  enum class Stage : std::uint8_t { running, draining, closing, storing, finished };

  bool has_drained();
  bool has_stored();

  Shard& shard_;
  Stage stage_ = Stage::running;
  Instant deadline_;
  std::uint64_t barrier_ = 0;
  int barriers_left_ = 3;
};

}  // namespace switchyard
