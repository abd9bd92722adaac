// Copies of live messages, kept until the control plane fetches them. A watch never holds or
// refuses a publisher: what does not fit is counted as missed. One shard's thread only.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "dataplane/base/buffer.h"
#include "dataplane/message/run.h"
#include "dataplane/streaming/fwd.h"
#include "dataplane/values/limits.h"
#include "dataplane/values/reports.h"
#include "matcher/filter.h"

namespace switchyard {

class Watches {
 public:
  using Number = std::uint32_t;

  // On each shard, between two fetches.
  static constexpr std::size_t kMostMessages = 500;
  static constexpr std::size_t kMostBytes = 256 * kKiB;
  static constexpr std::size_t kLongestPayload = 4 * kKiB;  // A longer one is cut.

  explicit Watches(Runtime& runtime) : runtime_(runtime) {}

  // On the first shard, which keeps the routes.
  std::optional<Number> open(matcher::Key filter);
  bool renew(Number number);
  bool close(Number number);

  void take(const Run& run, Number number);
  void fetch(Number number, Watched& found);
  void expire();

 private:
  struct OpenWatch {
    Number number = 0;  // Zero while it is free.
    std::string key;
    Instant ends;
  };
  // It is followed by the topic and the payload.
  struct Head {
    WallTime time;
    std::uint32_t payload_bytes;
    std::uint16_t topic_size;
    std::uint8_t first_byte;
  };
  struct WatchBuffer {
    WatchBuffer(Pool& pool, Number whose, Instant now) : copies(pool), number(whose), began(now) {}

    Buffer copies;
    Number number;
    Instant began;
    std::size_t count = 0;
    std::uint64_t missed = 0;
  };

  Runtime& runtime_;
  // A watch's place in each is its number modulo `kMostWatches`.
  std::array<OpenWatch, kMostWatches> open_;
  std::array<std::optional<WatchBuffer>, kMostWatches> buffers_;
  Number last_ = 0;
};

}  // namespace switchyard
