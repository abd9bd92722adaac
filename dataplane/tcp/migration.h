// Moves a connection between two shards of one process, as bytes. Each shard's own thread only.
#pragma once

#include <string>

#include "dataplane/tcp/stack.h"

namespace switchyard::tcp {

// Takes an open connection out of a stack, without a word to its peer.
std::string emigrate(Stack& stack, Connection& connection);
void immigrate(Stack& stack, Bytes luggage);

}  // namespace switchyard::tcp
