// Keeps in the state log the acknowledged messages that `delay` and `throttle` hold back, until all
// that they give has been stored in its turn. One shard's thread only.
#pragma once

#include <functional>

#include "dataplane/durable/state.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/view_state.h"

namespace switchyard {

class DelayRecords {
 public:
  struct Item {
    views::ViewId view = 0;
    bool is_throttled = false;
    std::uint8_t depth = 0;
    Message message;
    Author author;
    std::shared_ptr<const Provenance> provenance;
  };

  DelayRecords(Runtime& runtime, Commits& commits, StateLog& state_log, Authors& authors,
               Views& views, ViewDelays& view_delays, ViewThrottles& view_throttles);

  // Stores an item in place of the record `serial`, or of none if that is 0, and sets `serial`.
  // `since` is when its delay or its period began. The token gets a result after the commit, or
  // a refusal at once, and then this is false.
  bool store(durable::Serial& serial, Item item, Instant since, const AckToken& token);
  // 0 is none.
  void remove(durable::Serial serial);

  // Gives them back to their views, which are known by now.
  void restore(const durable::State& state);
  // Writes them again from `next` on, while `has_time`. True at the end.
  bool write_some(durable::Serial& next, const std::function<bool()>& has_time);

 private:
  struct Kept {
    Item item;
    std::int64_t since;
  };
  using KeptItems = PooledTree<durable::Serial, Kept>;

  void write(const KeptItems::value_type& kept);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  Authors& authors_;
  Views& views_;
  ViewDelays& view_delays_;
  ViewThrottles& view_throttles_;
  KeptItems kept_;
  std::int64_t last_arrival_ = 0;
};

}  // namespace switchyard
