// Runs what the control plane has asked of this shard. One shard's thread only.
#pragma once

#include <vector>

#include "dataplane/shard/fabric.h"

namespace switchyard {

namespace command {

// It ends when every shard can see the routes that `change` has changed.
Task change_routes(std::function<void(Shard&)> change);

}  // namespace command

class Tasks {
 public:
  explicit Tasks(Shard& shard);

  // Gives each one step, in the order in which they came.
  std::size_t advance() { return active_.empty() && !mailbox_.has_mail() ? 0 : step(); }
  bool has_mail() const { return mailbox_.has_mail(); }
  // Destroys those that are unfinished, and any that come later.
  void abandon();

 private:
  std::size_t step();

  Shard& shard_;
  Mailbox<Task>& mailbox_;
  std::vector<Task> active_;
};

}  // namespace switchyard
