// Decodes one packet of a connected client, and gives it to the duty that it is for. One shard's
// thread only.
#pragma once

#include "dataplane/mqtt/decode.h"
#include "dataplane/session/connection.h"

namespace switchyard {

class Shard;

class Packets {
 public:
  explicit Packets(Shard& shard) : shard_(shard) {}

  // A bad packet closes the connection.
  void handle(Connection& connection, const mqtt::Frame& frame);

  // Handles the expected PUBACKs at the front of `bytes`, which come in their thousands. False for
  // none.
  bool take_pubacks(Session& session, Bytes& bytes);

 private:
  mqtt::Fault dispatch(Connection& connection, const mqtt::Frame& frame);
  mqtt::Fault publish(Connection& connection, const mqtt::Frame& frame);
  mqtt::Fault resolve_alias(Connection& connection, std::uint32_t alias, mqtt::Publish& fields);
  mqtt::Fault acknowledge(Connection& connection, const mqtt::Frame& frame);
  mqtt::Fault release(Connection& connection, const mqtt::Frame& frame);
  void reply(Connection& connection, mqtt::PacketType type, std::uint16_t packet_id,
             mqtt::Reason reason);
  mqtt::Fault disconnect(Connection& connection, const mqtt::Frame& frame);

  Shard& shard_;
};

}  // namespace switchyard
