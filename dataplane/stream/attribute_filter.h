// Google Pub/Sub's filter language, over a message's user properties. Any thread.
#pragma once

#include <memory>

#include "dataplane/access/expression.h"

namespace switchyard::stream {

class AttributeFilter {
 public:
  static access::Parsed<AttributeFilter> parse(Bytes text);

  // `properties` are those of a checked PUBLISH, as they are encoded.
  bool matches(Bytes properties) const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace switchyard::stream
