#include "dataplane/access/permit.h"

#include <algorithm>

#include "matcher/relations.h"

namespace switchyard::access {
namespace {

// Keys use the bytes from 0xF8 for their marks.
bool fits_a_level(const std::string& value) {
  return std::none_of(value.begin(), value.end(), [](char byte) {
    return byte == '/' || byte == '\0' || static_cast<unsigned char>(byte) >= 0xF8;
  });
}

}  // namespace

Permit::Permit(std::shared_ptr<const Profile> profile, std::shared_ptr<const User> user,
               Bytes client_id)
    : profile_(std::move(profile)), user_(std::move(user)) {
  const auto applies = [&](const Rules& rules) {
    return client_id.find_first_of(rules.unless_client_id_has) == Bytes::npos;
  };
  publishes_otherwise_ = applies(profile_->publish);
  reads_otherwise_ = applies(profile_->subscribe);
  const std::vector<Expression>& expressions = profile_->expressions;
  if (expressions.empty()) return;
  values_ = std::make_unique<std::string[]>(expressions.size());
  for (std::size_t index = 0; index < expressions.size(); ++index) {
    std::optional<std::string> value = expressions[index].evaluate({user_.get(), client_id});
    if (value && fits_a_level(*value)) values_[index] = std::move(*value);
  }
}

bool Permit::admits_address(Bytes peer) const {
  const auto& ranges = profile_->addresses;
  return !ranges || std::any_of(ranges->begin(), ranges->end(),
                                [&](const NetworkRange& range) { return range.contains(peer); });
}

bool Permit::admits_client_id(Bytes client_id) const {
  return !profile_->client_id ||
         profile_->client_id->evaluate({user_.get(), client_id}) == client_id;
}

Permit::Ruling Permit::rule(const Rules& rules, Bytes topic) const {
  for (const Rules::Tier* const tier : {&rules.first, &rules.otherwise}) {
    for (const Pattern& pattern : tier->deny) {
      if (pattern.matches(topic, values())) return {false, &pattern};
    }
    for (const Pattern& pattern : tier->allow) {
      if (pattern.matches(topic, values())) return {true, &pattern};
    }
    if (!has_second_tier(rules)) break;
  }
  return {};
}

Reach Permit::reach_of(matcher::Key filter) const {
  if (is_wholly_permitted(filter)) return Reach::all;
  return is_partly_permitted(filter) ? Reach::some : Reach::none;
}

bool Permit::is_wholly_permitted(matcher::Key filter) const {
  const Rules& rules = profile_->subscribe;
  std::string scratch;
  for (const Rules::Tier* const tier : {&rules.first, &rules.otherwise}) {
    for (const Pattern& pattern : tier->deny) {
      const std::optional<matcher::Key> key = pattern.key_for(values(), scratch);
      if (!key || matcher::overlaps(*key, filter)) return false;
    }
    for (const Pattern& pattern : tier->allow) {
      const std::optional<matcher::Key> key = pattern.key_for(values(), scratch);
      if (key && matcher::contains(*key, filter)) return true;
    }
    if (!reads_otherwise_) break;
  }
  return false;
}

// Of the topics that the filter shares with one allowing pattern, the general one of each length is
// the least likely to be denied. Past the deepest denial, more levels change nothing.
bool Permit::is_partly_permitted(matcher::Key filter) const {
  const Rules& rules = profile_->subscribe;
  std::string scratch;
  std::string both;
  for (const Rules::Tier* const tier : {&rules.first, &rules.otherwise}) {
    for (const Pattern& pattern : tier->allow) {
      const std::optional<matcher::Key> key = pattern.key_for(values(), scratch);
      if (!key || !matcher::intersect(*key, filter, both)) continue;
      const std::size_t most =
          both.ends_with(matcher::Key::kAnyLevels) ? profile_->deepest_denial + 1 : 0;
      for (std::size_t more = 0; more <= most; ++more) {
        const std::string topic = matcher::general_topic({both}, more);
        if (!topic.empty() && on_read(topic).allowed) return true;
      }
    }
  }
  return false;
}

}  // namespace switchyard::access
