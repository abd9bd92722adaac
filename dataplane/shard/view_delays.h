// `delay by`: keeps a view's sources back before they are mapped. One shard's thread only.
#pragma once

#include "dataplane/shard/view_state.h"

namespace switchyard {

class Shard;

class ViewDelays {
 public:
  explicit ViewDelays(Shard& shard) : shard_(shard) {}

  // `input` is one message. When the view's share of memory is used up, an event is dropped, and a
  // retained source skips to its latest value.
  // An event is stored if `origin` awaits verdicts, and then that gets one.
  void add(LiveView& live, ViewInput input, const Origin& origin);
  // Whatever the memory.
  void append(LiveView& live, DelayLine::Entry entry);
  // Passes on some of what is due, and says when more will be.
  Instant release(LiveView& live);
  // Drops the retained sources, which a survey is about to read anew. If the view has gone, it
  // drops the events too.
  void note_replaced(LiveView& live);

 private:
  using Place = PooledList<DelayLine::Entry>::iterator;

  bool store(DelayLine::Entry& entry, views::ViewId view, const Origin& origin);
  mqtt::Publish fields_in(const ViewInput& input) const;
  ViewInput take(LiveView& live, Place place);

  Shard& shard_;
};

}  // namespace switchyard
