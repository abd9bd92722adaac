// The matcher on the filters of the `wildcards` workload, alone and beside a busy writer.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <random>
#include <thread>

#include "matcher/matcher.h"

namespace switchyard {
namespace {

using matcher::Filter;
using matcher::Trie;

constexpr std::size_t kRegions = 100;
constexpr std::size_t kBatch = 64;

Filter filter_of(std::size_t device) {
  const std::size_t region = device % kRegions;
  const std::string text = device % 3 == 0   ? fmt::format("fleet/r{}/dev{}/+/temp", region, device)
                           : device % 3 == 1 ? fmt::format("fleet/r{}/dev{}/#", region, device)
                                             : fmt::format("fleet/+/dev{}/engine/+", device);
  Filter filter;
  if (filter.parse(text, matcher::Dialect::mqtt)) std::abort();
  return filter;
}

std::unique_ptr<Trie> trie_of(std::size_t devices) {
  auto trie = std::make_unique<Trie>(1);
  for (std::size_t device = 0; device < devices; ++device)
    trie->insert(filter_of(device).key(), device);
  trie->reclaim();
  return trie;
}

// Two million topics at random, far more than any cache remembers. Each matches one filter.
void match_at_random(benchmark::State& state, const Trie& trie, std::size_t devices,
                     std::size_t batch) {
  constexpr std::size_t kTopics = std::size_t{1} << 21;
  std::mt19937_64 random(1);
  std::string text;
  text.reserve(kTopics * 40);
  std::vector<std::string_view> topics;
  std::vector<matcher::Value> expected;
  while (topics.size() < kTopics) {
    const std::size_t device = expected.emplace_back(random() % devices);
    const std::size_t start = text.size();
    text += fmt::format("fleet/r{}/dev{}/engine/temp", device % kRegions, device);
    topics.push_back(std::string_view(text).substr(start));
  }

  matcher::Matcher reader(trie, 0);
  std::size_t at = 0;
  while (state.KeepRunningBatch(static_cast<benchmark::IterationCount>(batch))) {
    reader.match({topics.data() + at, batch});
    const std::span<const matcher::Value> found = reader.all_values();
    if (!std::equal(found.begin(), found.end(), &expected[at], &expected[at] + batch)) {
      return state.SkipWithError("a topic did not match its own filter alone");
    }
    at = (at + batch) % kTopics;
  }
}

void match(benchmark::State& state) {
  const auto devices = static_cast<std::size_t>(state.range(0));
  const std::unique_ptr<Trie> trie = trie_of(devices);
  state.counters["bytes_a_filter"] =
      static_cast<double>(trie->bytes_in_use()) / static_cast<double>(devices);
  match_at_random(state, *trie, devices, static_cast<std::size_t>(state.range(1)));
}
BENCHMARK(match)
    ->ArgNames({"filters", "batch"})
    ->ArgsProduct({{16, 1'000'000}, {1, kBatch}})
    ->Iterations(20'000'000);

// Filters for further devices come and go, in the very tables that the reader probes.
class Churn {
 public:
  Churn(Trie& trie, std::size_t first_device) : trie_(trie), first_device_(first_device) {
    for (std::size_t at = 0; at < kFilters; ++at) filters_.push_back(filter_of(first_device + at));
  }
  void change() {
    const std::size_t at = changes_++ % kFilters;
    const matcher::Key key = filters_[at].key();
    if (!trie_.erase(key, first_device_ + at)) trie_.insert(key, first_device_ + at);
  }
  std::size_t changes() const { return changes_; }

 private:
  static constexpr std::size_t kFilters = 50'000;
  Trie& trie_;
  std::size_t first_device_;
  std::vector<Filter> filters_;
  std::size_t changes_ = 0;
};

void match_beside_writer(benchmark::State& state) {
  constexpr std::size_t kDevices = 1'000'000;
  const auto changes_a_millisecond = static_cast<std::size_t>(state.range(0)) / 1000;
  const std::unique_ptr<Trie> trie = trie_of(kDevices);
  Churn churn(*trie, kDevices);
  const auto start = std::chrono::steady_clock::now();
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      for (auto due = start; !stop.stop_requested(); due += std::chrono::milliseconds(1)) {
        std::this_thread::sleep_until(due);
        for (std::size_t count = 0; count < changes_a_millisecond; ++count) churn.change();
        trie->reclaim();
      }
    });
    match_at_random(state, *trie, kDevices, kBatch);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  state.counters["changes_a_second"] = static_cast<double>(churn.changes()) / elapsed.count();
}
BENCHMARK(match_beside_writer)
    ->ArgName("changes_a_second")
    ->Arg(0)
    ->Arg(100'000)
    ->Iterations(20'000'000)
    ->UseRealTime();

void change(benchmark::State& state) {
  const auto devices = static_cast<std::size_t>(state.range(0));
  const std::unique_ptr<Trie> trie = trie_of(devices);
  Churn churn(*trie, devices);
  while (state.KeepRunningBatch(kBatch)) {
    for (std::size_t count = 0; count < kBatch; ++count) churn.change();
    trie->reclaim();
  }
}
BENCHMARK(change)->ArgName("filters")->Arg(10)->Arg(1'000'000)->Iterations(4'000'000);

}  // namespace
}  // namespace switchyard
