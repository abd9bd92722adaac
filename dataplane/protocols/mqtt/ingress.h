// MQTT as a `Protocol`: turns a connection's bytes into packets, and acts on each in order. One
// shard's thread only.
#pragma once

#include "dataplane/connections/protocol.h"
#include "dataplane/mqtt/frame.h"
#include "dataplane/protocols/mqtt/fwd.h"

namespace switchyard {

class Ingress final : public Protocol {
 public:
  Ingress(Runtime& runtime, Connections& connections, Sender& sender, Sessions& sessions,
          SubscribeJobs& jobs, Outbound& outbound, Pacer& pacer, Packets& packets,
          SubscribePackets& subscribe_packets, Admission& admission,
          ClientPublishes& client_publishes)
      : runtime_(runtime), connections_(connections), sender_(sender), sessions_(sessions),
        jobs_(jobs), outbound_(outbound), pacer_(pacer), packets_(packets),
        subscribe_packets_(subscribe_packets), admission_(admission),
        client_publishes_(client_publishes) {}

  void receive(Connection& connection, Bytes bytes) override;
  void finish_receiving() override;
  void receive_end(Connection& connection) override { end_if_drained(connection); }
  void note_sent(Connection& connection) override;
  void resume(Connection& connection) override;
  void finish_if_left(Connection& connection) override;
  void note_closing(Connection& connection, bool was_open, CloseCause cause,
                    const char* detail) override;
  void note_closed(Connection& connection) override;

  // Takes a parked connection's CONNECT anew. See `Logins::identify`.
  void resume_login(Connection& connection, Bytes proven_hash);

  // How many receives have come after a pause of their own connection. Such a sender is not waiting
  // on the broker to send its next, so a short delay does not slow it.
  std::uint64_t sporadic_receives() const { return sporadic_; }

 private:
  void receive_before_connect(Connection& connection, Bytes bytes,
                              std::optional<Bytes> proven_hash);
  void after_receiving(Connection& connection);
  Bytes complete_partial(Connection& connection, Bytes bytes);
  Bytes consume(Connection& connection, Bytes bytes);
  // The same for bytes of a buffer that is about to change, so their publishes are routed at once.
  Bytes consume_now(Connection& connection, Bytes bytes);
  void drop_held_before(Connection& connection, Bytes rest);
  void keep(Connection& connection, Buffer& buffer, Bytes bytes);
  bool check_header(Connection& connection, mqtt::Header header);
  bool must_wait(const Connection& connection, mqtt::PacketType type);
  bool may_overtake(const Connection& connection, const mqtt::Frame& frame) const;
  // The publishes before `admitted` have passed the pacer.
  bool take_plain(Connection& connection, Bytes& bytes, const char*& admitted);
  // False if the packet must be held, and be the first to be tried again.
  bool handle(Connection& connection, const mqtt::Frame& frame, const char* admitted);
  void hold(Connection& connection, const mqtt::Frame& frame);
  void end_if_drained(Connection& connection);

  Runtime& runtime_;
  Connections& connections_;
  Sender& sender_;
  Sessions& sessions_;
  SubscribeJobs& jobs_;
  Outbound& outbound_;
  Pacer& pacer_;
  Packets& packets_;
  SubscribePackets& subscribe_packets_;
  Admission& admission_;
  ClientPublishes& client_publishes_;
  std::uint64_t sporadic_ = 0;
};

}  // namespace switchyard
