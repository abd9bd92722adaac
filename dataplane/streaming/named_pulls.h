// The pulls over HTTP that wait on one subscription. Together they are one consumer, which serves
// them in turn. The owning shard's thread only.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "dataplane/stream/dispatcher.h"
#include "dataplane/stream/reports.h"

namespace switchyard {

struct Pull {
  enum class State : std::uint8_t { waiting, done, refused, orphaned };

  std::size_t most = 1;
  Instant deadline;
  std::vector<stream::Pulled> items;
  std::size_t bytes = 0;
  State state = State::waiting;
};

class Pulls {
 public:
  explicit Pulls(stream::Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  ~Pulls() {
    for (const std::shared_ptr<Pull>& pull : waiting_) pull->state = Pull::State::orphaned;
  }

  void add(std::shared_ptr<Pull> pull) { waiting_.push_back(std::move(pull)); }
  // Before the dispatcher advances, and after it. True if another pull's turn has come.
  void grant();
  bool finish(Instant now);
  void take(stream::DeliveryTag tag, std::uint32_t attempt, const stream::MessageRef& message,
            Instant now);
  Instant next_deadline(Instant now) const;

 private:
  stream::Dispatcher& dispatcher_;
  std::deque<std::shared_ptr<Pull>> waiting_;  // The admin server limits waiting requests.
  bool is_granted_ = false;
};

}  // namespace switchyard
