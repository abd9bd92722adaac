// A clock that moves only when a test moves it.
#pragma once

#include "dataplane/base/time.h"

namespace switchyard::testing {

class SimulatedClock final : public Clock {
 public:
  Instant now() const override { return instant; }

  Instant instant{std::chrono::hours(1)};
};

}  // namespace switchyard::testing
