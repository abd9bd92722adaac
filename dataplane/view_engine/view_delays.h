// `delay by`: keeps a view's sources back before they are mapped. One shard's thread only.
//
// What is due is released in batches, one at a time. A stored message whose results are refused has
// no publisher left to tell, so it goes back to the front of the line and is tried again.
#pragma once

#include "dataplane/view_engine/delay_records.h"
#include "dataplane/view_engine/fwd.h"

namespace switchyard {

class ViewDelays {
 public:
  ViewDelays(Runtime& runtime, Retained& retained, Views& views, ViewQueue& view_queue,
             DelayRecords& delay_records)
      : runtime_(runtime), retained_(retained), views_(views), view_queue_(view_queue),
        delay_records_(delay_records) {}

  // `input` is one message. If `token` awaits results, the message is stored or refused, and the
  // token gets one. When the view's share of memory is used up, an event is not taken, and a
  // retained source skips to its latest value.
  void add(LiveView& live, ViewInput input, const AckToken& token);
  // Whatever the memory.
  void restore(LiveView& live, durable::Serial record, const DelayRecords::Item& item,
               Instant arrived);
  // Passes on some of what is due, and says when more will be.
  Instant release(LiveView& live);
  // After a view is replaced, call the second until it is true. It drops the retained sources,
  // which a survey is about to read anew, and if the view has gone the events too.
  static void note_replaced(LiveView& live);
  bool sift_some(LiveView& live);

 private:
  using Entries = PooledList<DelayLine::Entry>;
  using Place = Entries::iterator;

  mqtt::Publish fields_in(const ViewInput& input) const;
  bool skips_to_latest(LiveView& live, const mqtt::Publish& fields);
  void append(LiveView& live, DelayLine::Entry entry);
  void enter(LiveView& live, Place place);
  void leave(LiveView& live, Place place);
  void drop(LiveView& live, Entries& from, Place place);
  void finish_batch(views::ViewId view, std::uint32_t edition, Entries& batch);

  Runtime& runtime_;
  Retained& retained_;
  Views& views_;
  ViewQueue& view_queue_;
  DelayRecords& delay_records_;
};

}  // namespace switchyard
