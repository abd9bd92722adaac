// The functions that modules have registered for some points in a shard's life. One thread.
#pragma once

#include <algorithm>
#include <vector>

namespace switchyard {

// `Hooks` is a struct of `std::function`s, any of which may be empty. They are called in the order
// in which they were added, so lower modules come first.
template <typename Hooks>
class HookList {
 public:
  void add(Hooks hooks) { list_.push_back(std::move(hooks)); }

  template <typename Hook, typename... Arguments>
  void call(Hook Hooks::*hook, Arguments&... arguments) const {
    for (const Hooks& each : list_) {
      if (each.*hook) (each.*hook)(arguments...);
    }
  }
  template <typename Hook>
  bool any(Hook Hooks::*hook) const {
    return std::ranges::any_of(list_,
                               [&](const Hooks& each) { return each.*hook && (each.*hook)(); });
  }
  template <typename Hook>
  bool all(Hook Hooks::*hook) const {
    return std::ranges::all_of(list_,
                               [&](const Hooks& each) { return !(each.*hook) || (each.*hook)(); });
  }

 private:
  std::vector<Hooks> list_;
};

}  // namespace switchyard
