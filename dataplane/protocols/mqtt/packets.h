// Decodes one packet of a connected client, and passes it to the class that handles it. One shard's
// thread only.
#pragma once

#include "dataplane/base/ring.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/protocols/mqtt/fwd.h"
#include "dataplane/session/recent.h"

#include <map>

namespace switchyard {

class Packets {
 public:
  Packets(Runtime& runtime, Connections& connections, Sender& sender, Recent& recent,
          Throttles& throttles, Sessions& sessions, SubscribePackets& subscribe_packets,
          ClientPublishes& client_publishes)
      : runtime_(runtime), connections_(connections), sender_(sender), recent_(recent),
        throttles_(throttles), sessions_(sessions), subscribe_packets_(subscribe_packets),
        client_publishes_(client_publishes) {}

  // A bad packet closes the connection.
  void handle(Connection& connection, const mqtt::Frame& frame);

  // Handles the expected PUBACKs at the front of `bytes`, which come in their thousands. False for
  // none.
  bool take_pubacks(Session& session, Bytes& bytes);

 private:
  // A persistent session's PUBREL or PUBCOMP, while it waits for a commit.
  struct Reply {
    ConnectionId connection;
    mqtt::PacketType type;
    mqtt::Reason reason;
    std::uint16_t packet_id;
  };

  mqtt::Fault dispatch(Connection& connection, const mqtt::Frame& frame);
  mqtt::Fault publish(Connection& connection, const mqtt::Frame& frame);
  mqtt::Fault resolve_alias(Connection& connection, std::uint32_t alias, mqtt::Publish& fields);
  mqtt::Fault acknowledge(Connection& connection, const mqtt::Frame& frame);
  mqtt::Fault release(Connection& connection, const mqtt::Frame& frame);
  void reply(Connection& connection, mqtt::PacketType type, std::uint16_t packet_id,
             mqtt::Reason reason);
  void send_first_reply(Ring<Reply>& replies, bool is_stored);
  bool take_tunnel_packet(Connection& connection, const mqtt::Frame& frame);
  mqtt::Fault disconnect(Connection& connection, const mqtt::Frame& frame);

  Runtime& runtime_;
  Connections& connections_;
  Sender& sender_;
  Recent& recent_;
  Throttles& throttles_;
  Sessions& sessions_;
  SubscribePackets& subscribe_packets_;
  ClientPublishes& client_publishes_;
  std::map<std::uint8_t, Ring<Reply>> replies_;  // By partition, since each commits by itself.
};

}  // namespace switchyard
