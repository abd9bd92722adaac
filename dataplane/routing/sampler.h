// Picks about a thousand messages a second, at random, from all that the shard routes. Any other
// costs one subtraction for its whole run. One shard's thread only.
#pragma once

#include "dataplane/catalog/sample_table.h"
#include "dataplane/message/run.h"
#include "dataplane/routing/fwd.h"

namespace switchyard {

class Sampler {
 public:
  static constexpr double kSamplesASecond = 1000;

  explicit Sampler(Runtime& runtime);

  void count(const Run& run, bool is_reference) {
    if ((until_next_ -= run.count) <= 0) [[unlikely]]
      sample(run, is_reference);
  }
  // Call about once a second.
  void adapt();

  const catalog::SampleTable& table() const { return table_; }

 private:
  void sample(const Run& run, bool is_reference);
  std::int64_t draw_gap();

  std::int64_t until_next_;
  Runtime& runtime_;
  catalog::SampleTable table_;
  std::minstd_rand random_;
  double stride_ = 1;  // The mean gap, and so how many messages a sample stands for.
  // Since `adapt`.
  Instant since_;
  double messages_ = 0;
  std::size_t samples_ = 0;
};

}  // namespace switchyard
