#include "control/discovery/grid.h"

#include <random>
#include <unordered_map>

#include "dataplane/base/hash.h"

namespace switchyard::discovery {
namespace {

// Publishers choose the texts, so the seed is secret.
struct SeededHash {
  std::size_t operator()(Bytes text) const { return hash_of(text, seed); }

  std::uint64_t seed = std::random_device()();
};

}  // namespace

Grid::Grid(std::span<const catalog::SampledTopic> samples) : samples_(samples), starts_{0} {
  std::unordered_map<Bytes, ValueId, SeededHash> ids(samples.size());
  for (Row row = 0; row < samples.size(); ++row) {
    const Bytes topic = samples[row].topic;
    for (std::size_t start = 0, level = 0; start <= topic.size(); ++level) {
      const Bytes text = topic.substr(start, topic.find('/', start) - start);
      start += text.size() + 1;
      // The samples come sorted, so most levels repeat the one above.
      if (row > 0 && level < depth(row - 1) && value(row - 1, level).text == text) {
        cells_.push_back(id(row - 1, level));
        continue;
      }
      const auto [entry, is_new] = ids.try_emplace(text, static_cast<ValueId>(values_.size()));
      if (is_new) values_.push_back({text, form_of(text)});
      cells_.push_back(entry->second);
    }
    starts_.push_back(static_cast<std::uint32_t>(cells_.size()));
  }
}

}  // namespace switchyard::discovery
