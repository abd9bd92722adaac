// Samples as rows of numbered values, so that folding compares no text. It points into the
// samples, which must outlast it. One thread.
#pragma once

#include <span>
#include <vector>

#include "control/discovery/forms.h"
#include "dataplane/catalog/reports.h"

namespace switchyard::discovery {

using ValueId = std::uint32_t;
using Row = std::uint32_t;  // A sample's position.

class Grid {
 public:
  struct Value {
    Bytes text;
    Form form;

    // It has a digit, and so may well be one thing's id.
    bool is_numbered() const { return form >= Form::number; }
  };

  explicit Grid(std::span<const catalog::SampledTopic> samples);

  std::size_t rows() const { return samples_.size(); }
  const catalog::SampledTopic& sample(Row row) const { return samples_[row]; }
  std::size_t depth(Row row) const { return starts_[row + 1] - starts_[row]; }

  // Each level of each row is a cell, numbered from 0.
  std::size_t cells() const { return cells_.size(); }
  std::size_t cell(Row row, std::size_t level) const { return starts_[row] + level; }
  ValueId id(Row row, std::size_t level) const { return cells_[cell(row, level)]; }
  const Value& value(ValueId id) const { return values_[id]; }
  const Value& value(Row row, std::size_t level) const { return values_[id(row, level)]; }

 private:
  std::span<const catalog::SampledTopic> samples_;
  std::vector<std::uint32_t> starts_;
  std::vector<ValueId> cells_;
  std::vector<Value> values_;
};

}  // namespace switchyard::discovery
