// An edited copy of the views' snapshot. An edit that cannot be made throws a Refusal. One thread.
#pragma once

#include "control/store/entries.h"
#include "control/views/snapshot.h"

namespace switchyard {

class ViewRevision {
 public:
  explicit ViewRevision(const ViewSnapshot& base)
      : snapshot_(std::make_shared<ViewSnapshot>(base)) {}

  // A new view is outranked by all the others, and one that is replaced keeps its rank.
  void set(ViewDefinition view);
  void remove(const std::string& name);
  // Leaves these and no others, in this order of precedence.
  void replace_all(std::vector<ViewDefinition> all);

  std::vector<std::string> summary() const {
    std::vector<std::string> parts;
    difference_.count_into(parts, "view");
    return parts;
  }
  const ChangedNames& difference() const { return difference_; }
  std::shared_ptr<const ViewSnapshot> snapshot() const { return snapshot_; }

 private:
  void append(ViewDefinition view);

  std::shared_ptr<ViewSnapshot> snapshot_;
  ChangedNames difference_;
};

}  // namespace switchyard
