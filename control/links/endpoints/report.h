// How a link is doing. Plain values, for any thread.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "dataplane/base/time.h"

namespace switchyard::links {

enum class Drop : std::uint8_t {
  link_down,
  congested,
  expired,
  too_large,
  not_allowed,
  refused,
  invalid,
  too_many_hops,
  damaged,
  link_deleted,
  count,
};

inline constexpr std::array<std::string_view, static_cast<std::size_t>(Drop::count)> kDropNames = {
    "link_down", "congested", "expired",       "too_large", "not_allowed",
    "refused",   "invalid",   "too_many_hops", "damaged",   "link_deleted"};

// Since the broker started.
struct LinkCounts {
  std::uint64_t connects = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t duplicates = 0;  // Of those received.
  std::array<std::uint64_t, kDropNames.size()> dropped{};

  void drop(Drop cause, std::uint64_t count = 1) {
    dropped[static_cast<std::size_t>(cause)] += count;
  }
};

struct LinkReport {
  // The name of the local endpoint, which serves this broker's own clients.
  static constexpr const char* kLocalName = "$home";

  std::string name;  // NAME@NUMBER for a link that dialled in.
  bool is_accepted = false;
  std::optional<std::string> username;  // The user of a link that dialled in.
  bool is_up = false;
  bool is_full = false;           // Its publishers are refused.
  bool is_in_force = false;       // What is published here from now on is spooled for it.
  bool has_answered = false;      // The far end serves its imports, or could not be reached.
  std::optional<WallTime> since;  // When it last came up or went down.
  std::string error;
  std::uint64_t wanted = 0;
  std::uint64_t spooled = 0;
  std::uint64_t spooled_bytes = 0;
  LinkCounts counts;
};

}  // namespace switchyard::links
