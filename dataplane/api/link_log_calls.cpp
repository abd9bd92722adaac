// How the links reach their log, and the links of other nodes.
#include "dataplane/api/link_gateway.h"
#include "dataplane/link_log/link_log.h"

namespace switchyard {

// The term is read twice, so that a hand-over is never paired with another term.
LinkLogState LinkGateway::log_state() const {
  const Tunnels& tunnels = fabric_.tunnels;
  const std::uint64_t term = tunnels.log_term.load();
  const bool is_handing_over = tunnels.is_handing_over.load();
  return {tunnels.log_term.load() == term ? term : 0, is_handing_over, tunnels.other_host.load()};
}

void LinkGateway::begin(const std::shared_ptr<LinkLogOpen>& call) {
  fabric_.post(LinkLog::shard_in(fabric_), [call](LinkLog& log) { return log.open(*call); });
}

void LinkGateway::begin(const std::shared_ptr<LinkLogRead>& call) {
  fabric_.post(LinkLog::shard_in(fabric_), [call](LinkLog& log) { return log.read(call); });
}

void LinkGateway::begin(const std::shared_ptr<LinkLogWrite>& call) {
  fabric_.post(LinkLog::shard_in(fabric_), [call](LinkLog& log) { return log.write(*call); });
}

void LinkGateway::release_log(std::uint64_t term) {
  fabric_.post(LinkLog::shard_in(fabric_), [term](LinkLog& log) { log.release(term); });
}

void LinkGateway::send_to_node(std::uint8_t node, std::string message) {
  fabric_.post(LinkLog::shard_in(fabric_),
               [node, message = std::move(message)](LinkLog& log) { log.send(node, message); });
}

}  // namespace switchyard
