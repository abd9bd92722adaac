// A task that brings the reference topics of this shard's retained sources in line with some
// views, a batch at a time. It is done when all that came of that has been published, on every
// shard.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/shard/view_state.h"

namespace switchyard {

class ViewSurvey {
 public:
  // Over the views that have changed.
  ViewSurvey() = default;
  // After a start: withdraws the stored claims of sources that have gone meanwhile.
  static ViewSurvey of_orphans(std::vector<views::ViewId> ids);
  // Maps again the sources whose publishers have other rights than under `earlier`.
  static ViewSurvey of_rights(std::vector<views::ViewId> ids,
                              std::shared_ptr<const access::AclSnapshot> earlier);

  Progress operator()(Shard& shard);

 private:
  enum class Purpose : std::uint8_t { changes, orphans, rights };

  bool is_left_behind(Shard& shard, const LiveView& live, Bytes topic,
                      const MappedSource& source) const;
  bool withdraw_some(Shard& shard, const LiveView& live, const AckToken& token);
  bool scan_some(Shard& shard, const LiveView& live, const AckToken& token);

  Purpose purpose_ = Purpose::changes;
  std::shared_ptr<const access::AclSnapshot> earlier_;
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
