// A compiled JSON patch (RFC 6902). Immutable once it is read; any thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataplane/views/json.h"
#include "dataplane/views/pointer.h"
#include "dataplane/views/scanner.h"

namespace switchyard::views {

struct Operation {
  enum class Kind : std::uint8_t { add, remove, replace, move, copy, test };

  Kind kind = Kind::add;
  Pointer path;
  Pointer from;
  JsonValue value;  // No object in it repeats a key.
};

// The operations point into it, so it stays in place.
class Patch {
 public:
  Patch() = default;
  Patch(const Patch&) = delete;
  Patch& operator=(const Patch&) = delete;

  bool read(Scanner& scanner);
  const std::vector<Operation>& operations() const { return operations_; }

 private:
  std::string text_;
  Json json_;
  std::vector<Operation> operations_;
};

}  // namespace switchyard::views
