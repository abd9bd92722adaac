// The question at the heart of folding: of the values that one level has under one prefix, which
// stand for a variable, and which are names that tell events apart? One thread.
#pragma once

#include "control/discovery/grid.h"

namespace switchyard::discovery {

// What follows a cell in its row.
struct Tail {
  std::uint64_t hash = 0;  // Of its literals and where its variables are.
  bool has_literal = false;
  bool has_verb = false;
  bool has_version = false;  // One that ends a root.
};

struct Sibling {
  ValueId id;
  std::span<Row> rows;
  bool varies = false;
};

struct SiblingSet {
  const Grid& grid;
  std::span<const Tail> tails;              // For each cell.
  std::span<const std::uint64_t> payloads;  // The form of each row's.
  std::size_t level;
  bool is_past_root;  // A version has ended the root, so this level is a property.
  std::span<Sibling> siblings;

  const Tail& tail(Row row) const { return tails[grid.cell(row, level)]; }
  const Grid::Value& value(const Sibling& sibling) const { return grid.value(sibling.id); }
};

// A version in the first two levels, as in api/v1/orders, is a prefix and does not end a root.
inline bool ends_root(const Grid::Value& value, std::size_t level) {
  return value.form == Form::version && level >= 2;
}

// Sets `varies`.
void mark_varying(const SiblingSet& set);

}  // namespace switchyard::discovery
