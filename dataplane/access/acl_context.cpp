#include "dataplane/access/acl_context.h"

#include <algorithm>

#include "matcher/relations.h"

namespace switchyard::access {
namespace {

using Relation = PatternTrie::Relation;

// Of one client, with what their functions pass on. A value past this fails.
constexpr std::size_t kMostBytesOfValues = kMiB;

// Keys use the bytes from 0xF8 for their marks.
bool fits_a_level(const std::string& value) {
  return std::none_of(value.begin(), value.end(), [](char byte) {
    return byte == '/' || byte == '\0' || static_cast<unsigned char>(byte) >= 0xF8;
  });
}

}  // namespace

AclContext::AclContext(std::shared_ptr<const Profile> profile, std::shared_ptr<const User> user,
                       Bytes client_id)
    : profile_(std::move(profile)), user_(std::move(user)) {
  const auto applies = [&](const Rules& rules) {
    return rules.unless_client_id_has.none() ||
           std::ranges::none_of(
               client_id, [&](unsigned char byte) { return rules.unless_client_id_has[byte]; });
  };
  publishes_otherwise_ = applies(profile_->publish);
  reads_otherwise_ = applies(profile_->subscribe);
  const std::vector<Expression>& expressions = profile_->expressions;
  if (!expressions.empty()) values_ = std::make_unique<std::string[]>(expressions.size());
  const Facts facts{user_.get(), client_id};
  std::size_t bytes_left = kMostBytesOfValues;
  for (std::size_t index = 0; index < expressions.size(); ++index) {
    const std::size_t bytes = expressions[index].bytes_to_evaluate(facts);
    if (bytes > bytes_left) continue;
    bytes_left -= bytes;
    std::string value;
    if (expressions[index].append_to(value, facts) && fits_a_level(value))
      values_[index] = std::move(value);
  }
  const bool has_failed_value = std::ranges::any_of(values(), &std::string::empty);
  publish_steps_ = static_cast<std::uint32_t>(profile_->publish_steps[has_failed_value]);
}

bool AclContext::admits_address(Bytes peer) const {
  const auto& ranges = profile_->addresses;
  return !ranges || NetworkRange::any_contains(*ranges, peer);
}

bool AclContext::admits_client_id(Bytes client_id) const {
  return !profile_->client_id ||
         profile_->client_id->evaluate({user_.get(), client_id}) == client_id;
}

inline AclContext::Decision AclContext::decide(const Rules& rules, Bytes topic,
                                               std::size_t& steps) const {
  for (const Rules::Tier* const tier : {&rules.first, &rules.otherwise}) {
    if (const Pattern* pattern = tier->deny.match(topic, values(), steps)) return {false, pattern};
    if (const Pattern* pattern = tier->allow.match(topic, values(), steps)) return {true, pattern};
    if (!has_second_tier(rules)) break;
  }
  return {};
}

AclContext::Decision AclContext::decide(const Rules& rules, Bytes topic) const {
  std::size_t steps = 0;
  return decide(rules, topic, steps);
}

Reach AclContext::reach_of(matcher::Key filter, std::size_t& steps) const {
  if (is_wholly_permitted(filter, steps)) return Reach::all;
  return is_partly_permitted(filter, steps) ? Reach::some : Reach::none;
}

bool AclContext::is_wholly_permitted(matcher::Key filter, std::size_t& steps) const {
  const Rules& rules = profile_->subscribe;
  const Bytes subject = PatternTrie::subject_of(filter);
  const std::size_t most_steps = steps + kStepsOfAGrant;
  std::string scratch;
  const auto overlaps = [&](const Pattern& pattern) {
    const std::optional<matcher::Key> key = pattern.key_for(values(), scratch);
    return !key || matcher::overlaps(*key, filter);
  };
  const auto contains = [&](const Pattern& pattern) {
    const std::optional<matcher::Key> key = pattern.key_for(values(), scratch);
    return key && matcher::contains(*key, filter);
  };
  for (const Rules::Tier* const tier : {&rules.first, &rules.otherwise}) {
    if (tier->deny.find({subject, Relation::overlaps, values(), steps, most_steps}, overlaps) ||
        steps > most_steps)
      return false;
    if (tier->allow.find({subject, Relation::contains, values(), steps, most_steps}, contains))
      return true;
    if (!reads_otherwise_) break;
  }
  return false;
}

bool AclContext::is_partly_permitted(matcher::Key filter, std::size_t& steps) const {
  const Rules& rules = profile_->subscribe;
  const std::size_t most_steps = steps + kStepsOfARefusal;
  const PatternList::Query query{PatternTrie::subject_of(filter), Relation::overlaps, values(),
                                 steps, most_steps};
  std::string scratch;
  std::string both;
  const auto permits_some = [&](const Pattern& pattern) {
    const std::optional<matcher::Key> key = pattern.key_for(values(), scratch);
    if (!key) return false;
    steps += (key->bytes.size() + filter.bytes.size()) / 8;
    return matcher::intersect(*key, filter, both) && permits_any_of({both}, steps, most_steps);
  };
  return rules.first.allow.find(query, permits_some) != nullptr ||
         (reads_otherwise_ && rules.otherwise.allow.find(query, permits_some) != nullptr) ||
         steps > most_steps;
}

// Of the topics that an allow filter matches, the general one of each length is the least likely to
// be denied. More levels change nothing past the deepest denial, or under one that is open-ended.
bool AclContext::permits_any_of(matcher::Key allowed, std::size_t& steps,
                                std::size_t most_steps) const {
  constexpr std::size_t kStepsOfATopic = 32;
  const std::size_t most =
      allowed.bytes.ends_with(matcher::Key::kAnyLevels) ? profile_->deepest_denial + 1 : 0;
  for (std::size_t more = 0; more <= most && steps <= most_steps; ++more) {
    const std::string topic = matcher::general_topic(allowed, more);
    steps += kStepsOfATopic + 2 * topic.size();
    if (topic.empty()) continue;
    const Decision decision = decide(profile_->subscribe, topic, steps);
    if (decision.allowed) return true;
    if (decision.pattern != nullptr && decision.pattern->is_open_ended()) break;
  }
  return false;
}

}  // namespace switchyard::access
