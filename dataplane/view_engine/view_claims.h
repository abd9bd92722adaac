// One pass of one view over one retained source, on the shard that owns the source. It sends a
// claim for each reference topic that is new or has changed, and then withdraws those that the
// source no longer gives. One shard's thread only.
#pragma once

#include <string>

#include "dataplane/view_engine/view_output.h"
#include "dataplane/view_engine/view_state.h"

namespace switchyard {

class ViewClaims {
 public:
  ViewClaims(Runtime& runtime, Views& views, ViewOutput& output)
      : runtime_(runtime), views_(views), output_(output) {}

  // Each is false when there is nothing to do. What they are given must last until the pass is
  // over.
  bool begin(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
             const AckToken& token);
  bool begin_removal(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
                     const AckToken& token);
  bool is_open() const { return live_ != nullptr; }

  void claim(const mqtt::Publish& fields, mqtt::Version version);
  // After the last claim. False when the pass is over.
  bool withdraw_next();

 private:
  using Sources = decltype(LiveView::sources);
  using Topics = decltype(MappedSource::topics);

  void open(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
            const AckToken& token);
  bool is_ancestor(Bytes topic) const;

  Runtime& runtime_;
  Views& views_;
  ViewOutput& output_;

  LiveView* live_ = nullptr;
  Sources::iterator source_;
  ViewOutput::DerivedHeader header_;
  std::string ancestors_;
  std::uint64_t pass_ = 0;
  std::uint64_t digest_seed_ = 0;  // Covers all that the pass's messages share. 0 before the first.
  bool expires_ = false;
  bool preserves_ = false;
  std::size_t given_ = 0;
  std::optional<Topics::iterator> next_;  // Of the walk that withdraws.
};

}  // namespace switchyard
