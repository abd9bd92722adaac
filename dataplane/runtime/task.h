// Work that another thread asks of a shard. Any thread may make a task, and the shard calls it once
// a turn until it is done.
#pragma once

#include <functional>
#include <map>
#include <type_traits>

#include "dataplane/base/assert.h"

namespace switchyard {

enum class Progress : std::uint8_t {
  working,
  waiting,  // For something that will wake the shard.
  done,
};

// The objects of one shard that tasks may use, by their types.
class TaskContext {
 public:
  TaskContext() { add(*this); }
  TaskContext(const TaskContext&) = delete;
  TaskContext& operator=(const TaskContext&) = delete;

  template <typename... Parts>
  void add(Parts&... parts) {
    (parts_.emplace(&key<Parts>, &parts), ...);
  }
  template <typename Part>
  Part& get() const {
    const auto found = parts_.find(&key<std::remove_const_t<Part>>);
    SWITCHYARD_ASSERT(found != parts_.end());
    return *static_cast<Part*>(found->second);
  }

 private:
  template <typename Part>
  static inline char key = 0;

  std::map<const char*, void*> parts_;
};

// A task names what it touches in its parameters, as a module does in its constructor:
//
//   Task task = [id](Streams& streams) { streams.fence(id); };
//
// One that may need more than one turn returns its `Progress`.
class Task {
 public:
  template <typename Step>
  requires(!std::is_same_v<Step, Task>)
      Task(Step step)  // NOLINT(google-explicit-constructor): a lambda is a task.
      : step_(bind(std::function(std::move(step)))) {}

  Progress operator()(TaskContext& context) const { return step_(context); }

 private:
  template <typename Outcome, typename... Parts>
  static std::function<Progress(TaskContext&)> bind(std::function<Outcome(Parts&...)> step) {
    return [step = std::move(step)]([[maybe_unused]] TaskContext& context) {
      if constexpr (std::is_void_v<Outcome>) {
        step(context.get<Parts>()...);
        return Progress::done;
      } else {
        return step(context.get<Parts>()...);
      }
    };
  }

  std::function<Progress(TaskContext&)> step_;
};

}  // namespace switchyard
