// An errand that brings the reference topics of this shard's retained sources in line with the
// views that have changed, a batch at a time. It is done when all that came of that has been
// published, on every shard.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataplane/shard/view_state.h"

namespace switchyard {

class ViewSurvey {
 public:
  Progress operator()(Shard& shard);

 private:
  bool withdraw_some(Shard& shard, const LiveView& live, const Origin& origin);
  bool scan_some(Shard& shard, const LiveView& live, const Origin& origin);

  bool has_begun_ = false;
  std::vector<views::ViewId> left_;  // The oldest last.
  // The place in the present view: first among the sources that it had, and then in each key.
  bool is_scanning_ = false;
  std::string next_source_;
  std::size_t key_ = 0;
  ScanCursor cursor_;
  std::shared_ptr<bool> is_waiting_ = std::make_shared<bool>(false);  // For the last batch.
};

}  // namespace switchyard
