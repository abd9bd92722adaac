// What the links' threads of a cluster's nodes say to each other. A site may dial any node, which
// relays its tunnel to the node that runs the links. A node that has a links.db sends it there too.
// The links' thread only.
#pragma once

#include <map>

#include "dataplane/api/link_gateway.h"

namespace switchyard::links {

class NodeChannel {
 public:
  // A piece of a node's links.db, or with no records, the host's word that the log has that piece.
  struct Import {
    std::uint8_t node = 0;
    std::uint64_t name = 0;
    std::string records;
  };
  struct Input {
    // Of this node's tunnels, and of those that other nodes relay. One without a client id says
    // that all the tunnels of its node are broken.
    std::vector<TunnelPiece> pieces;
    std::vector<Import> imports;
  };

  explicit NodeChannel(LinkGateway gateway) : gateway_(gateway) {}

  Input take_input(Instant now);
  // To a tunnel on any node. Closes its connection behind the packets if `is_last`.
  void send(const TunnelId& tunnel, std::string packets, bool is_last);
  // Tells the dialler why, and closes its connection.
  void refuse(const TunnelId& tunnel, Bytes reason);
  void send(const Import& import);

  // For a piece of one of this node's tunnels.
  void relay(std::uint8_t host, const TunnelPiece& piece, Instant now);
  // Closes the tunnels that were relayed to another node than this, or that it has left silent.
  void follow_host(std::uint8_t host, Instant now);

 private:
  struct Relayed {
    Instant last_heard;  // From the host.
    // Until it has, a gap does no harm: a site refuses a stream that does not begin with a hello.
    bool has_answered = false;
  };

  void take(const NodeMessage& message, Instant now, Input& input);

  LinkGateway gateway_;
  std::uint8_t host_ = 0;
  std::map<TunnelId, Relayed> relayed_;
};

}  // namespace switchyard::links
