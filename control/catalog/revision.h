// An edited copy of the events' snapshot. An edit that cannot be made throws a Refusal. One thread.
#pragma once

#include "control/catalog/snapshot.h"
#include "control/store/entries.h"

namespace switchyard {

// What becomes of a schema that would break the consumers of its root.
enum class OnBreak : std::uint8_t { refuse, force };

class EventRevision {
 public:
  explicit EventRevision(const EventSnapshot& base)
      : snapshot_(std::make_shared<EventSnapshot>(base)) {}

  const EventSnapshot& so_far() const { return *snapshot_; }
  // Each in place of any of its name, and all at once, so that two may exchange their roots.
  void set(std::vector<EventDefinition> events, OnBreak on_break);
  // Leaves these and no others.
  void replace_all(std::vector<EventDefinition> events, OnBreak on_break);
  void remove(const std::string& name);

  std::vector<std::string> summary() const;
  const ChangedNames& difference() const { return difference_; }
  std::shared_ptr<const EventSnapshot> snapshot() const { return snapshot_; }

 private:
  void take_out(Bytes name);
  void put(EventDefinition event, OnBreak on_break);

  std::shared_ptr<EventSnapshot> snapshot_;
  std::map<Bytes, std::shared_ptr<const EventSnapshot::Entry>> taken_out_;  // By their roots.
  ChangedNames difference_;
  std::size_t forced_ = 0;
};

}  // namespace switchyard
