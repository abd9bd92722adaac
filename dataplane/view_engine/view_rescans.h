// Maps this shard's retained sources again, a batch at a time, after views or rights have changed
// or the broker has started. One shard's thread only.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/view_state.h"
#include "dataplane/views/directory.h"

namespace switchyard {

struct ViewRescan {
  enum class Purpose : std::uint8_t {
    changes,  // Over the views that have changed.
    orphans,  // After a start: withdraws the stored claims of sources that have gone meanwhile.
    rights,   // Maps again the sources whose publishers have other rights than under `earlier`.
  };

  Purpose purpose = Purpose::changes;
  std::vector<views::ViewId> left;  // The oldest last, once it has begun.
  std::shared_ptr<const access::AclSnapshot> earlier;
  bool has_begun = false;
  // Progress in the present view: first through the sources that it had, and then through each key.
  bool is_scanning = false;
  std::string next_source;
  std::size_t key = 0;
  ScanCursor cursor;
  std::shared_ptr<bool> is_waiting = std::make_shared<bool>(false);  // For the last batch.
};

class ViewRescans {
 public:
  ViewRescans(Runtime& runtime, Authors& authors, Retained& retained, Views& views,
              ViewDelays& delays, ViewThrottles& throttles, References& references)
      : runtime_(runtime), authors_(authors), retained_(retained), views_(views), delays_(delays),
        throttles_(throttles), references_(references) {}

  // Done when all that came of the rescan has been published, on every shard.
  Progress advance(ViewRescan& rescan);

 private:
  using Purpose = ViewRescan::Purpose;

  bool is_left_behind(const ViewRescan& rescan, const LiveView& live, Bytes topic,
                      const MappedSource& source) const;
  bool withdraw_some(ViewRescan& rescan, const LiveView& live, const AckToken& token);
  bool scan_some(ViewRescan& rescan, const LiveView& live, const AckToken& token);

  Runtime& runtime_;
  Authors& authors_;
  Retained& retained_;
  Views& views_;
  ViewDelays& delays_;
  ViewThrottles& throttles_;
  References& references_;
};

}  // namespace switchyard
