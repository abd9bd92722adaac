// Seeded choices that are the same with every standard library.
#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace switchyard::testing {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t next() { return engine_(); }
  std::size_t below(std::size_t bound) { return next() % bound; }
  std::size_t between(std::size_t least, std::size_t most) {
    return least + below(most - least + 1);
  }
  bool one_in(std::size_t odds) { return below(odds) == 0; }
  template <typename Container>
  auto& pick(Container& choices) {
    return choices[below(std::size(choices))];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace switchyard::testing
