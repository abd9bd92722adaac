// What a kind of client may do, as it is written and as it is compiled. Any thread.
#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/access/pattern_list.h"
#include "dataplane/base/network_range.h"
#include "dataplane/base/overflow.h"

namespace switchyard::access {

struct ProfileLimits {
  std::uint32_t publishes_per_second = 0;  // 0: any number.
  std::optional<Overflow> overflow;        // In place of the broker's.
};

// `publish` or `subscribe`, as it is written or as it is compiled.
template <typename List, typename Characters>
struct TieredRules {
  struct Tier {
    List allow;
    List deny;
  };

  Tier first;
  // Decides the topics that no filter of the first tier matches, unless the client id has one of
  // those characters. Mosquitto's patterns need both.
  Tier otherwise;
  Characters unless_client_id_has;
};
using TopicRules = TieredRules<std::vector<std::string>, std::string>;
using CompiledRules = TieredRules<PatternList, std::bitset<256>>;

struct ProfileSource {
  std::optional<std::vector<std::string>> addresses;  // connect.allow. Nothing: any address.
  std::optional<std::string> client_id;               // connect.client_id
  TopicRules publish;
  TopicRules subscribe;
  ProfileLimits limits;

  // What `default` and `anonymous` are at first.
  static ProfileSource initial();
};

struct Profile {
  static constexpr std::size_t kMostFilters = 10'000;  // In each list.
  static constexpr std::size_t kMostExpressions = 64;  // That differ.
  static constexpr std::size_t kLongestRule = 4096;

  // That one list may take for one topic. Only thousands of wildcards that overlap come near it.
  static constexpr std::size_t kMostSteps = 500'000;

  // What is stored must open even if it could not be written today. There a deny filter with a
  // stray space also denies what it would without the space.
  enum class Origin : std::uint8_t { written, stored };

  static Parsed<std::shared_ptr<const Profile>> compile(std::string name,
                                                        const ProfileSource& source,
                                                        Origin origin = Origin::written);

  std::string name;
  std::optional<std::vector<NetworkRange>> addresses;
  std::optional<Template> client_id;
  std::string client_id_rule;  // As it was written.
  CompiledRules publish;
  CompiledRules subscribe;
  std::vector<Expression> expressions;  // Those of the patterns.
  ProfileLimits limits;
  std::size_t deepest_denial = 0;  // In levels.
  // The most that a topic takes under `publish`, without and with a failed value.
  std::size_t publish_steps[2] = {};
  bool publishes_freely = false;  // To every topic that does not start with '$'.
};

}  // namespace switchyard::access
