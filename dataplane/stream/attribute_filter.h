// Google Pub/Sub's filter language, over a message's user properties. Any thread.
#pragma once

#include <memory>

#include "dataplane/access/expression.h"

namespace switchyard::stream {

class AttributeFilter {
 public:
  static constexpr std::size_t kLongest = 4096;  // In bytes.
  static constexpr std::size_t kDeepest = 32;    // Of parentheses.

  static access::Parsed<AttributeFilter> parse(Bytes text);

  // `properties` are those of a checked PUBLISH, as they are encoded. Where a name is repeated, its
  // first value counts.
  bool matches(Bytes properties) const;

  bool operator==(const AttributeFilter& other) const;

 private:
  class Parser;
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace switchyard::stream
