#include "bench/load/topics.h"

#include <fmt/core.h>

namespace switchyard::bench {
namespace {

constexpr std::string_view kSensor = "/engine/temp";
// A key has room for seven digits.
constexpr std::size_t kMaxFirstNumber = 1'000'000;

}  // namespace

Topics::Topics(const Workload& workload, TopicSyntax syntax)
    : workload_(workload), syntax_(syntax) {
  while (9 * first_number_ < workload.devices()) first_number_ *= 10;
  SWITCHYARD_ASSERT(first_number_ <= kMaxFirstNumber);
  model_ = topic_of(0);
  number_end_ = model_.size() - kSensor.size();
}

std::string Topics::topic_of(std::size_t device) const {
  return in_syntax(fmt::format("fleet/r{}/dev{}{}", workload_.region_of(device),
                               first_number_ + device, kSensor));
}

std::string Topics::source_of(std::size_t device) const {
  std::string topic = topic_of(device);
  if (!workload_.view.empty()) put(topic.data(), "depot");
  return topic;
}

TopicKey Topics::key_of(std::size_t device) const { return key_in(topic_of(device).data()); }

std::vector<std::string> Topics::filters_of(std::size_t audience) const {
  switch (workload_.routing) {
    case Routing::exact: return {topic_of(audience)};
    case Routing::by_region: return {in_syntax(fmt::format("fleet/r{}/#", audience))};
    case Routing::everything: return {in_syntax("fleet/#")};
    case Routing::by_device: break;
  }
  std::vector<std::string> filters;
  for (std::size_t device = audience; device < workload_.devices(); device += workload_.audiences) {
    filters.push_back(in_syntax(filter_of_device(device)));
  }
  return filters;
}

std::string Topics::filter_of_device(std::size_t device) const {
  const std::size_t region = workload_.region_of(device);
  const std::size_t number = first_number_ + device;
  switch (device % 3) {
    case 0: return fmt::format("fleet/r{}/dev{}/+/temp", region, number);
    case 1: return fmt::format("fleet/r{}/dev{}/#", region, number);
    default: return fmt::format("fleet/+/dev{}/engine/+", number);
  }
}

std::string Topics::in_syntax(std::string text) const {
  for (char& letter : text) {
    switch (letter) {
      case '/': letter = syntax_.separator; break;
      case '+': letter = syntax_.one_level; break;
      case '#': letter = syntax_.all_levels; break;
      default: break;
    }
  }
  return text;
}

}  // namespace switchyard::bench
