// Shows a broker's answer as a verb prints it. Any thread.
#pragma once

#include "control/common/json.h"
#include "control/remote/verbs.h"

namespace switchyard::remote {

// A null answer is one without a body. It throws if the answer lacks what the verb shows.
std::string show(const Verb& verb, const Json& answer, bool wants_json);

}  // namespace switchyard::remote
