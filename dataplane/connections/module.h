// Accepts, reads, writes and closes connections, whatever their protocol. One shard's thread only.
#pragma once

#include "dataplane/connections/connections.h"
#include "dataplane/connections/sender.h"

namespace switchyard {

struct ConnectionModule {
  ConnectionModule(Runtime& runtime, io::Transport& transport, PersistenceModule& persistence);

  Connections connections;
  Sender sender;
};

}  // namespace switchyard
