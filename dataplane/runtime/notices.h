// Lines for the log, which the control plane writes. Their rate is limited, so that no client can
// flood the log or keep a shard busy formatting. One shard's thread only.
#pragma once

#include <string>

#include "dataplane/base/lane.h"
#include "dataplane/values/stats.h"

namespace switchyard {

// A client's text in quotes, cut short, with everything escaped that could forge a line.
std::string quoted(Bytes text);

class Notices {
 public:
  Notices(Lane& lane, Pool& pool, Stats& stats, const Instant& now)
      : stats_(stats), now_(now), sender_(lane, pool, 64 * kKiB) {}

  // `compose` runs only if the line will be logged.
  template <typename Compose>
  void post(Compose compose) {
    if (admit()) sender_.write(Bytes(compose()));
  }
  // For what an operator must not miss, and no client can cause at will.
  void insist(Bytes line) {
    if (!sender_.congested()) sender_.write(line);
  }
  // For advice that is worth one line in a while.
  template <typename Compose>
  void hint(Compose compose) {
    if (admit_hint()) post(compose);
  }

  std::size_t flush() { return sender_.flush() ? 1 : 0; }

 private:
  bool admit();
  bool admit_hint();

  Stats& stats_;
  const Instant& now_;
  LaneSender sender_;
  Instant paid_until_;
  Instant next_hint_;
};

}  // namespace switchyard
