// Implements `delay by`: queues a view's source messages before they are mapped. One shard's thread
// only.
//
// Messages that are due are released one batch at a time. If a stored message's results are
// refused, there is no publisher left to tell, so it goes back to the front of the queue and is
// tried again.
#pragma once

#include "dataplane/view_engine/view_log.h"

namespace switchyard {

class ViewDelays {
 public:
  ViewDelays(Runtime& runtime, Retained& retained, Views& views, ViewQueue& view_queue,
             ViewLog& view_log)
      : runtime_(runtime), retained_(retained), views_(views), queue_(view_queue),
        view_log_(view_log) {}

  // `input` is one message. If `token` awaits results, the message is stored or refused, and the
  // token gets one. When the view's share of memory is used up, an event is not taken, and a
  // retained source skips to its latest value.
  void add(LiveView& live, ViewInput input, const AckToken& token);
  // Adds a stored message, even if the view's memory is used up.
  void restore(LiveView& live, durable::Serial record, const ViewLog::Item& item, Instant arrived);
  // Passes on some of what is due, and says when more will be.
  Instant release(LiveView& live);
  // After a view is replaced, call `note_replaced`, and then `prune_some` until it is true. That
  // drops the retained sources, which a rescan is about to read anew. If the view has gone, it
  // drops the events too.
  static void note_replaced(LiveView& live);
  bool prune_some(LiveView& live);

 private:
  using Entries = PooledList<DelayQueue::Entry>;
  using Iterator = Entries::iterator;

  bool skips_to_latest(LiveView& live, const mqtt::Publish& fields);
  void append(LiveView& live, DelayQueue::Entry entry);
  void enter(LiveView& live, Iterator at);
  void leave(LiveView& live, Iterator at);
  void drop(LiveView& live, Entries& from, Iterator at);
  void finish_batch(views::ViewId view, std::uint32_t edition, Entries& batch);

  Runtime& runtime_;
  Retained& retained_;
  Views& views_;
  ViewQueue& queue_;
  ViewLog& view_log_;
};

}  // namespace switchyard
