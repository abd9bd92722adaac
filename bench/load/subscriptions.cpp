#include "bench/load/subscriptions.h"

#include <fmt/core.h>

#include <algorithm>

namespace switchyard::bench {
namespace {

constexpr std::size_t kFiltersPerRequest = 100;
constexpr std::size_t kMaxUnansweredRequests = 200;

}  // namespace

Subscriptions::Subscriptions(Fleet& fleet) : fleet_(fleet) {
  const Workload& workload = fleet.workload();
  for (std::size_t client = 0; client < workload.subscribers(); ++client) {
    const std::vector<std::string> filters = fleet.filters_of(client);
    std::span<const std::string> rest = filters;
    for (std::size_t number = 0; !rest.empty(); ++number) {
      const std::size_t count = std::min(rest.size(), kFiltersPerRequest);
      std::string bytes = fleet.protocol().subscribe(number, rest.first(count));
      if (!bytes.empty()) requests_.push_back({client, number, count, std::move(bytes)});
      rest = rest.subspan(count);
    }
  }
  std::stable_sort(
      requests_.begin(), requests_.end(),
      [](const Request& one, const Request& other) { return one.number < other.number; });
}

Result<> Subscriptions::subscribe(double share) {
  const auto goal = static_cast<std::size_t>(share * static_cast<double>(requests_.size()));
  const auto advance = [&](Instant) {
    for (; answered_ < sent_; ++answered_) {
      const Request& oldest = requests_[answered_];
      if (fleet_.session(oldest.client).subscribes_answered <= oldest.number) break;
    }
    for (; sent_ < std::min(goal, answered_ + kMaxUnansweredRequests); ++sent_) {
      fleet_.send(requests_[sent_].client, requests_[sent_].bytes);
      filters_sent_ += requests_[sent_].filters;
    }
    return answered_ >= goal;
  };
  return fleet_.run(
      {"subscribing", advance,
       [&] { return fmt::format("{} of {} requests acknowledged", answered_, requests_.size()); }});
}

}  // namespace switchyard::bench
