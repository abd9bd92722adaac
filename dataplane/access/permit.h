// What one client may do: its profile, and its values for that profile's expressions. Any thread.
#pragma once

#include "dataplane/access/profile.h"

namespace switchyard::access {

// How much of what a filter matches is permitted.
enum class Reach : std::uint8_t { none, some, all };

class Permit {
 public:
  // What decided about a topic. Without a pattern, nothing matched.
  struct Ruling {
    bool allowed = false;
    const Pattern* pattern = nullptr;
  };

  Permit() = default;
  // `user` is null for an anonymous client.
  Permit(std::shared_ptr<const Profile> profile, std::shared_ptr<const User> user, Bytes client_id);

  explicit operator bool() const { return profile_ != nullptr; }
  const Profile& profile() const { return *profile_; }
  const User* user() const { return user_.get(); }
  const std::shared_ptr<const User>& shared_user() const { return user_; }

  bool is_for_same_user(const Permit& other) const {
    return user_ == other.user_ || (user_ && other.user_ && user_->name == other.user_->name);
  }
  bool admits_address(Bytes peer) const;
  bool admits_client_id(Bytes client_id) const;

  Ruling on_publish(Bytes topic) const { return rule(profile_->publish, topic); }
  Ruling on_read(Bytes topic) const { return rule(profile_->subscribe, topic); }
  // `none` is exact. `all` is a proof, and `some` what is left.
  Reach reach_of(matcher::Key filter) const;
  bool is_wholly_permitted(matcher::Key filter) const;

 private:
  using Rules = TopicRules<Pattern>;

  Values values() const { return {values_.get(), profile_->expressions.size()}; }
  bool has_second_tier(const Rules& rules) const {
    return &rules == &profile_->publish ? publishes_otherwise_ : reads_otherwise_;
  }
  Ruling rule(const Rules& rules, Bytes topic) const;
  bool is_partly_permitted(matcher::Key filter) const;

  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<const User> user_;
  std::unique_ptr<std::string[]> values_;
  bool publishes_otherwise_ = false;
  bool reads_otherwise_ = false;
};

}  // namespace switchyard::access
