#include "dataplane/runtime/notices.h"

#include <fmt/core.h>

#include <algorithm>

namespace switchyard {
namespace {

// Ten lines a second, after a burst of a hundred.
constexpr Duration kCostOfALine = std::chrono::milliseconds(100);
constexpr Duration kCredit = 100 * kCostOfALine;
constexpr Duration kBetweenHints = std::chrono::seconds(10);

}  // namespace

std::string quoted(Bytes text) {
  constexpr std::size_t kLongest = 128;
  std::string result = "\"";
  for (const char byte : text.substr(0, kLongest)) {
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
      result += byte;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
    }
  }
  return result + (text.size() > kLongest ? "\"..." : "\"");
}

bool Notices::admit() {
  paid_until_ = std::max(paid_until_, now_);
  if (paid_until_ > now_ + kCredit || sender_.congested()) {
    stats_[Stat::notices_suppressed].add();
    return false;
  }
  paid_until_ += kCostOfALine;
  return true;
}

bool Notices::admit_hint() {
  if (now_ < next_hint_) return false;
  next_hint_ = now_ + kBetweenHints;
  return true;
}

}  // namespace switchyard
