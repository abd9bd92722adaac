// Implements `throttle to`: counts each reference topic's updates, on the shard that owns it. A
// topic's period begins with its first update. One shard's thread only.
//
// An update that is held back at QoS 1 or 2 needs a stored record. For an event, the record is the
// event. For a retained topic it is the old value, which subscribers still have: a restart puts
// that back, and publishes the change when the period ends.
#pragma once

#include "dataplane/view_engine/view_log.h"

namespace switchyard {

class ViewThrottles {
 public:
  ViewThrottles(Runtime& runtime, Commits& commits, Retained& retained, Views& views,
                ViewLog& view_log, References& references)
      : runtime_(runtime), commits_(commits), retained_(retained), views_(views),
        view_log_(view_log), references_(references) {}

  // Whether an update must wait for the end of its period. A retained value is read again then.
  // When the view's share of memory is used up, updates pass.
  bool keeps_back(LiveView& live, const Message& update, const Author& author,
                  const AckToken& token);
  // Whether the topic's retained value waits for the end of a period.
  static bool is_behind(const LiveView& live, Bytes topic);
  // The topic's retained value has gone, and a restart must not put it back.
  void note_removed(LiveView& live, Bytes topic);
  // Ends some of the periods that are over, and says when the next will be.
  Instant end_periods(LiveView& live);

  // In the order in which their periods began.
  void restore(LiveView& live, durable::Serial record, const ViewLog::Item& item, Instant began);
  // If the view has been deleted, drops some of what it keeps back. True once nothing is left to
  // drop.
  bool drop_some(LiveView& live);

 private:
  using Period = ThrottlePeriods::Period;

  std::optional<views::Throttle> throttle_of(const LiveView& live) const;
  bool has_room(const LiveView& live, std::size_t bytes) const;
  Period& begin_period(LiveView& live, Bytes topic, Instant began);
  static void erase_first_period(ThrottlePeriods& periods);
  static void keep(LiveView& live, Period& period, Message event, bool has_new_value);
  void store_value(LiveView& live, Bytes topic, Period& period, const AckToken& token);
  void publish_value(LiveView& live, Bytes topic, Period& period);
  void finish_value(views::ViewId view, Bytes topic, durable::Serial record, mqtt::Fault fault);
  void publish_event(LiveView& live, Period& period, const Message& event);
  void finish_event(views::ViewId view, const Message& event, mqtt::Fault fault);

  Runtime& runtime_;
  Commits& commits_;
  Retained& retained_;
  Views& views_;
  ViewLog& view_log_;
  References& references_;
};

}  // namespace switchyard
