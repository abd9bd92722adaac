#include "dataplane/peers/module.h"

namespace switchyard::cluster {

PeerModule::PeerModule(Runtime& runtime, PersistenceModule& persistence, ConnectionModule& network)
    : rpc(runtime, persistence.recovery, network.connections, network.sender) {
  runtime.tasks.context.add(rpc);
  runtime.inbox.set_receiver<PeerRecord>(rpc);
  runtime.set_timer_handler(TimerKind::peers, [this](std::uint32_t) { rpc.tick(); });
  network.connections.set_protocol(ProtocolKind::peer, rpc);
}

}  // namespace switchyard::cluster
