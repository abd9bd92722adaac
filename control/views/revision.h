// A change to the views that is being put together. One that cannot be made throws a Refusal. One
// thread.
#pragma once

#include "control/rules/revision.h"
#include "control/views/book.h"

namespace switchyard {

class ViewRevision {
 public:
  explicit ViewRevision(const ViewBook& base) : book_(std::make_shared<ViewBook>(base)) {}

  // A new view is outranked by all the others, and one that is replaced keeps its rank.
  void set(ViewDefinition view);
  void remove(const std::string& name);
  // Leaves these and no others, in this order of precedence.
  void replace_all(std::vector<ViewDefinition> all);

  void summarize_into(std::vector<std::string>& parts) const {
    difference_.count_into(parts, "view");
  }
  const Difference::Names& difference() const { return difference_; }
  std::shared_ptr<const ViewBook> book() const { return book_; }

 private:
  void append(ViewDefinition view);

  std::shared_ptr<ViewBook> book_;
  Difference::Names difference_;
};

}  // namespace switchyard
