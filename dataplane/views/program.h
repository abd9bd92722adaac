// What a specification compiles to. Immutable once it is read; any thread.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "dataplane/views/patch.h"
#include "dataplane/views/selector.h"
#include "dataplane/views/template.h"

namespace switchyard::views {

struct Insert {
  Template topic;
  Pointer key;
  Pointer at;
  std::optional<std::string> fallback;  // JSON.
};

struct Program {
  Selector selector;
  std::vector<std::string> keys;
  Template topic;
  Selector within;  // Empty for none.
  bool expands = false;
  std::optional<std::string> separator;

  std::vector<std::unique_ptr<Patch>> patches;
  std::vector<Insert> inserts;
  // The patches' operations, and indexes into `inserts`, in the order written.
  std::vector<std::variant<const Operation*, std::size_t>> edits;
  std::optional<Pointer> value;
};

// If false, the scanner has the error.
bool read_spec(Scanner& scanner, std::size_t readers, Program& program, PublishOptions& options);

}  // namespace switchyard::views
