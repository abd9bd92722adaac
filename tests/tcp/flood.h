// A host under attack, with a connection that must come to no harm and one that the attacker owns.
#pragma once

#include <functional>

#include "tests/tcp/script.h"

namespace switchyard::testing {

class Flood : public ::testing::Test, public Script {
 protected:
  static constexpr std::size_t kFirstWave = 2500;

  Flood();

  // Two later waves are each ten times the first, and must leave no more behind. The victim must
  // then still work, and a newcomer connect.
  void withstand(const std::function<std::string()>& next_frame);
  std::string from_anywhere(tcp::Segment segment);
  std::uint32_t between(std::uint32_t least, std::uint32_t most);

  Random random{1};
  Party& attacker;
  Party& victim;
};

}  // namespace switchyard::testing
