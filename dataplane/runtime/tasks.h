// Runs the tasks that other threads have posted to this shard. One shard's thread only.
#pragma once

#include <vector>

#include "dataplane/base/mailbox.h"
#include "dataplane/runtime/task.h"

namespace switchyard {

// Runs `change` once, and ends when every shard can see the routes that it has changed.
Task until_routed(Task change);

class Tasks {
 public:
  explicit Tasks(Mailbox<Task>& mailbox) : mailbox_(mailbox) {}

  // Gives each task one step, in the order in which they came.
  std::size_t advance() { return active_.empty() && !mailbox_.has_mail() ? 0 : step(); }
  bool has_mail() const { return mailbox_.has_mail(); }
  // Destroys the tasks that are unfinished, and any that come later.
  void abandon();

  TaskContext context;

 private:
  std::size_t step();

  Mailbox<Task>& mailbox_;
  std::vector<Task> active_;
};

}  // namespace switchyard
