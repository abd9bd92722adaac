// Runs one verb: makes its request, follows cursors, and words the answer. One thread.
#pragma once

#include "control/remote/connection.h"
#include "control/remote/verbs.h"

namespace switchyard::remote {

struct Invocation {
  Access access;
  bool wants_json = false;
  // For each of the verb's arguments. A switch that is set has one.
  std::vector<std::vector<std::string>> values;
};

// Gives what to print.
Result<std::string> invoke(const Verb& verb, const Invocation& invocation);

}  // namespace switchyard::remote
