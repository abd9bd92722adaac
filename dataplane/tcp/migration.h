// Moves a connection between two shards of one process, as bytes. Each shard's own thread only.
#pragma once

#include <string>

#include "dataplane/tcp/stack.h"

namespace switchyard::tcp {

// Removes an open connection from a stack, and returns its state. The peer is not told.
std::string export_connection(Stack& stack, Connection& connection);
void import_connection(Stack& stack, Bytes exported);

}  // namespace switchyard::tcp
