// Brings the reference topics of this shard's retained sources in line with some views, a batch at
// a time. One shard's thread only.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/view_state.h"
#include "dataplane/views/directory.h"

namespace switchyard {

struct ViewSurvey {
  enum class Purpose : std::uint8_t {
    changes,  // Over the views that have changed.
    orphans,  // After a start: withdraws the stored claims of sources that have gone meanwhile.
    rights,   // Maps again the sources whose publishers have other rights than under `earlier`.
  };

  Purpose purpose = Purpose::changes;
  std::vector<views::ViewId> left;  // The oldest last, once it has begun.
  std::shared_ptr<const access::AclSnapshot> earlier;
  bool has_begun = false;
  // The place in the present view: first among the sources that it had, and then in each key.
  bool is_scanning = false;
  std::string next_source;
  std::size_t key = 0;
  ScanCursor cursor;
  std::shared_ptr<bool> is_waiting = std::make_shared<bool>(false);  // For the last batch.
};

class ViewSurveys {
 public:
  ViewSurveys(Runtime& runtime, Authors& authors, Retained& retained, Views& views,
              ViewDelays& view_delays, ViewThrottles& view_throttles, References& references)
      : runtime_(runtime), authors_(authors), retained_(retained), views_(views),
        view_delays_(view_delays), view_throttles_(view_throttles), references_(references) {}

  // Done when all that came of the survey has been published, on every shard.
  Progress advance(ViewSurvey& survey);

 private:
  using Purpose = ViewSurvey::Purpose;

  bool is_left_behind(const ViewSurvey& survey, const LiveView& live, Bytes topic,
                      const MappedSource& source) const;
  bool withdraw_some(ViewSurvey& survey, const LiveView& live, const AckToken& token);
  bool scan_some(ViewSurvey& survey, const LiveView& live, const AckToken& token);

  Runtime& runtime_;
  Authors& authors_;
  Retained& retained_;
  Views& views_;
  ViewDelays& view_delays_;
  ViewThrottles& view_throttles_;
  References& references_;
};

}  // namespace switchyard
