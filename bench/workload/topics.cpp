#include "bench/workload/topics.h"

#include <fmt/core.h>

namespace switchyard::bench {
namespace {

constexpr std::string_view kSensor = "/engine/temp";
constexpr std::size_t kSites = 4;
constexpr std::size_t kWantedDevice = 77;

}  // namespace

Topics::Topics(const Workload& workload, TopicSyntax syntax)
    : workload_(workload), syntax_(syntax) {
  while (9 * first_number_ < workload.devices()) first_number_ *= 10;
  SWITCHYARD_ASSERT(workload.devices() <= kMaxDevices);
  model_ = topic_of(0);
  number_end_ = model_.size() - kSensor.size();
}

std::string Topics::topic_of(std::size_t device) const {
  return in_syntax(
      fmt::format("fleet/r{}/{}{}", workload_.region_of(device), name_of(device), kSensor));
}

std::string Topics::name_of(std::size_t device) const {
  return fmt::format("dev{}", first_number_ + device);
}

std::size_t Topics::wanted_device() const { return kWantedDevice % workload_.devices(); }

std::string Topics::source_of(std::size_t device) const {
  if (workload_.measure == Measure::looking_up) {
    const std::size_t gateway = device / workload_.devices_per_publisher;
    return fmt::format("site/s{}/fleet/g{}/dev{}", gateway % kSites, gateway, device);
  }
  std::string topic = topic_of(device);
  if (!workload_.view.empty()) put(topic.data(), "depot");
  return topic;
}

TopicKey Topics::key_of(std::size_t device) const { return key_in(topic_of(device).data()); }

std::vector<std::string> Topics::filters_of(std::size_t audience) const {
  if (workload_.measure == Measure::looking_up)
    return {fmt::format("site/+/fleet/+/dev{}", wanted_device())};
  if (workload_.routing == Routing::everything) return {in_syntax("fleet/#")};
  if (workload_.routing == Routing::by_region)
    return {in_syntax(fmt::format("fleet/r{}/#", kRegionNames[audience]))};
  std::vector<std::string> filters;
  for (const std::size_t device : workload_.devices_of(audience)) {
    filters.push_back(workload_.routing == Routing::exact ? topic_of(device)
                                                          : in_syntax(filter_of_device(device)));
  }
  return filters;
}

std::string Topics::filter_of_device(std::size_t device) const {
  const char region = workload_.region_of(device);
  switch (device % 3) {
    case 0: return fmt::format("fleet/r{}/{}/+/temp", region, name_of(device));
    case 1: return fmt::format("fleet/r{}/{}/#", region, name_of(device));
    default: return fmt::format("fleet/+/{}/engine/+", name_of(device));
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
