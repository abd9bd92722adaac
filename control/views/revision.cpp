#include "control/views/revision.h"

#include <limits>
#include <set>

namespace switchyard {

void ViewRevision::set(ViewDefinition view) {
  if (!snapshot_->entries.contains(view.name)) return append(std::move(view));
  const ViewSnapshot::Entry& before = snapshot_->at(view.name);
  if (before.spec == view.spec && before.within == view.within) return;
  difference_.changed.push_back(view.name);
  snapshot_->put(std::move(view), before.id);
}

void ViewRevision::append(ViewDefinition view) {
  check_count(std::size_t{snapshot_->last_id} + 1, std::numeric_limits<views::ViewId>::max(),
              "views in a data folder's life");
  (snapshot_->entries.contains(view.name) ? difference_.changed : difference_.added)
      .push_back(view.name);
  snapshot_->put(std::move(view), ++snapshot_->last_id);
  check_count(snapshot_->entries.size(), kMostViews, "views");
}

void ViewRevision::remove(const std::string& name) {
  difference_.removed.push_back(snapshot_->at(name).name);
  snapshot_->erase(name);
}

// An id is a rank, and a new one is the highest. So views keep theirs up to the first that is new
// or out of order, and the rest are made anew.
void ViewRevision::replace_all(std::vector<ViewDefinition> all) {
  std::set<Bytes> named;
  for (const ViewDefinition& view : all) named.insert(view.name);
  for (const ViewSnapshot::Entry* const view : snapshot_->ranked()) {
    if (!named.contains(view->name)) remove(std::string(view->name));
  }
  views::ViewId previous = 0;
  for (ViewDefinition& view : all) {
    const auto found = snapshot_->entries.find(view.name);
    if (found != snapshot_->entries.end() && found->second->id > previous) {
      previous = found->second->id;
      set(std::move(view));
    } else {
      append(std::move(view));
      previous = snapshot_->last_id;
    }
  }
}

}  // namespace switchyard
