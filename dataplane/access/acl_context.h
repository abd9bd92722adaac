// What one client may do: its profile, and its values for that profile's expressions. Any thread.
#pragma once

#include "dataplane/access/profile.h"

namespace switchyard::access {

// How much of what a filter matches is permitted.
enum class Reach : std::uint8_t { none, some, all };

class AclContext {
 public:
  // What decided about a topic. Without a pattern, nothing matched.
  struct Decision {
    bool allowed = false;
    const Pattern* pattern = nullptr;
  };

  AclContext() = default;
  // `user` is null for an anonymous client.
  AclContext(std::shared_ptr<const Profile> profile, std::shared_ptr<const User> user,
             Bytes client_id);

  explicit operator bool() const { return profile_ != nullptr; }
  const Profile& profile() const { return *profile_; }
  const User* user() const { return user_.get(); }
  const std::shared_ptr<const User>& shared_user() const { return user_; }

  bool is_for_same_user(const AclContext& other) const {
    return user_ == other.user_ || (user_ && other.user_ && user_->name == other.user_->name);
  }
  bool admits_address(Bytes peer) const;
  bool admits_client_id(Bytes client_id) const;

  Decision on_publish(Bytes topic) const { return decide(profile_->publish, topic); }
  Decision on_read(Bytes topic) const { return decide(profile_->subscribe, topic); }
  // The most steps that `on_publish` takes. A step is a few nanoseconds.
  std::size_t publish_steps() const { return publish_steps_; }

  // `none` and `all` are proofs, and `some` is what is left, so that each delivery is checked. A
  // filter that can deliver nothing is `none` unless the proof takes over kStepsOfARefusal. These
  // add their work to `steps`.
  Reach reach_of(matcher::Key filter, std::size_t& steps) const;
  bool is_wholly_permitted(matcher::Key filter, std::size_t& steps) const;
  Reach reach_of(matcher::Key filter) const {
    std::size_t steps = 0;
    return reach_of(filter, steps);
  }
  bool is_wholly_permitted(matcher::Key filter) const {
    std::size_t steps = 0;
    return is_wholly_permitted(filter, steps);
  }

 private:
  using Rules = CompiledRules;

  static constexpr std::size_t kStepsOfAGrant = 10'000;
  static constexpr std::size_t kStepsOfARefusal = 4'000'000;

  ClientValues values() const { return {values_.get(), profile_->expressions.size()}; }
  bool has_second_tier(const Rules& rules) const {
    return &rules == &profile_->publish ? publishes_otherwise_ : reads_otherwise_;
  }
  Decision decide(const Rules& rules, Bytes topic) const;
  Decision decide(const Rules& rules, Bytes topic, std::size_t& steps) const;
  bool is_partly_permitted(matcher::Key filter, std::size_t& steps) const;
  bool permits_any_of(matcher::Key allowed, std::size_t& steps, std::size_t most_steps) const;

  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<const User> user_;
  std::unique_ptr<std::string[]> values_;
  std::uint32_t publish_steps_ = 0;
  bool publishes_otherwise_ = false;
  bool reads_otherwise_ = false;
};

}  // namespace switchyard::access
