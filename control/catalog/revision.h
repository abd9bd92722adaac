// A change to the events that is being put together. One that cannot be made throws a Refusal. One
// thread.
#pragma once

#include "control/catalog/book.h"
#include "control/rules/revision.h"

namespace switchyard {

// What becomes of a schema that would break the consumers of its root.
enum class OnBreak : std::uint8_t { refuse, force };

class EventRevision {
 public:
  explicit EventRevision(const EventBook& base) : book_(std::make_shared<EventBook>(base)) {}

  const EventBook& so_far() const { return *book_; }
  // Each in place of any of its name, and all at once, so that two may exchange their roots.
  void set(std::vector<EventDefinition> events, OnBreak on_break);
  // Leaves these and no others.
  void replace_all(std::vector<EventDefinition> events, OnBreak on_break);
  void remove(const std::string& name);

  void summarize_into(std::vector<std::string>& parts) const;
  const Difference::Names& difference() const { return difference_; }
  std::shared_ptr<const EventBook> book() const { return book_; }

 private:
  void take_out(Bytes name);
  void put(EventDefinition event, OnBreak on_break);

  std::shared_ptr<EventBook> book_;
  std::map<Bytes, std::shared_ptr<const EventBook::Entry>> taken_out_;  // By their roots.
  Difference::Names difference_;
  std::size_t forced_ = 0;
};

}  // namespace switchyard
