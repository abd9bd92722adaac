// The state of one network connection. Its shard's thread only.
#pragma once

#include <cstdint>
#include <memory>

#include "dataplane/base/buffer.h"
#include "dataplane/base/slab.h"
#include "dataplane/base/timer_wheel.h"
#include "dataplane/io/transport.h"
#include "dataplane/runtime/settings.h"
#include "dataplane/session/aliases.h"
#include "dataplane/session/output.h"

namespace switchyard {

struct Session;

// How a connection came in. It goes with the connection to its home shard.
struct Arrival {
  bool over_limit : 1 = false;  // Kept only so that its CONNECT can be refused with a reason.
  bool is_home : 1 = false;
  bool is_own : 1 = false;  // The links' client, inside this process.
  // In a cluster.
  bool is_relayed : 1 = false;    // Its socket is on another node.
  bool needs_leader : 1 = false;  // It resumes a stored session, which is to end with it.
  bool has_assigned_id : 1 =
      false;                 // Its CONNECT has been given an id, of which it has yet to hear.
  bool resumes : 1 = false;  // Its session comes from another leader. It has had its CONNACK.
  ListenerRules rules{};
};

struct Connection {
  enum class Phase : std::uint8_t {
    awaiting_connect,
    relaying,  // Another node has its session, and this one passes the bytes on.
    open,
    ending,     // Its cause is settled; its session lets go at the end of the turn.
    lingering,  // Sends what is left, and waits for the peer to close.
    closed,     // Its slot is freed at the end of the turn.
    peer,       // It leads to another node.
  };

  explicit Connection(Pool& pool) : output(pool), partial(pool), held(pool) {}

  bool is_open() const { return phase == Phase::open; }
  bool is_live() const { return phase <= Phase::open; }
  bool is_v5() const { return version == mqtt::Version::v5; }

  Phase phase = Phase::awaiting_connect;
  mqtt::Version version = mqtt::Version::v311;
  bool touched = false;   // Listed for this turn's flush.
  bool resuming = false;  // Listed to have its held packets tried again.
  std::uint32_t max_packet_size = mqtt::kMaxPacketSize;  // The client's.
  std::unique_ptr<OutboundAliases> outbound_aliases;
  Output output;

  Session* session = nullptr;
  Buffer partial;  // The start of a packet.
  Buffer held;     // Whole packets that must wait their turn.
  std::unique_ptr<InboundAliases> inbound_aliases;

  Timer timer;
  Instant last_heard;
  Instant last_sent;
  Instant held_since;
  std::size_t reply_bytes = 0;  // At most this much of the output is not messages.
  // What the client was told at CONNACK, which a reload does not take back.
  std::uint32_t granted_packet_bytes = 0;
  std::uint16_t granted_receives = 0;
  std::uint16_t granted_aliases = 0;
  std::uint16_t keep_alive_seconds = 0;
  std::uint16_t window = 0;  // How many messages may be unacknowledged.
  Arrival arrival;
  bool sent_connect = false;
  bool awaits_login = false;  // Its password is being checked, and `held` has all that it sent.
  bool awaits_nodes = false;  // It waits for the leader of its session partition.
  bool was_counted = false;   // Its CONNECT, which may be taken several times.
  bool has_more_filters =
      false;  // Its first held packet is a SUBSCRIBE or UNSUBSCRIBE, partly done.
  bool wants_reason_strings = true;
  bool reading = false;
  bool pauses_reading = false;  // While it is `relaying`.
  bool awaits_room = false;
  bool awaits_commit = false;  // Nothing is sent, since its CONNACK comes first.
  bool send_failed = false;
  bool sending_finished = false;
  bool peer_ended = false;
};

using ConnectionId = Id<Connection>;

inline ConnectionId id_of(const Connection& connection) {
  return Slab<Connection>::id_of(connection);
}

inline io::SocketId socket_of(const Connection& connection) {
  return io::SocketId{id_of(connection).index};
}

}  // namespace switchyard
