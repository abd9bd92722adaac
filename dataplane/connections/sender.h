// Gets connections' output onto the network, with at most one send for each in a turn. One shard's
// thread only.
#pragma once

#include <vector>

#include "dataplane/connections/fwd.h"
#include "dataplane/mqtt/encode.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/session/connection.h"

namespace switchyard {

class Sender {
 public:
  Sender(Runtime& runtime, io::Transport& transport, Connections& connections);

  // Call after adding to a connection's output.
  void touch(Connection& connection) {
    if (!std::exchange(connection.touched, true)) touched_.push_back(id_of(connection));
    urgent_ |= connection.output.size() > runtime_.output_limit / 2 && !connection.awaits_room &&
               !connection.awaits_commit;
  }

  // These send packets other than messages. The first leaves the writing to its caller.
  char* reserve_replies(Connection& connection, std::size_t size, std::size_t count) {
    char* const place = connection.output.extend(size);
    connection.reply_bytes += size;
    runtime_.stats[Stat::other_packets_sent].add(count);
    touch(connection);
    return place;
  }
  void reply(Connection& connection, Bytes packets, std::size_t count = 1) {
    if (!packets.empty()) put(reserve_replies(connection, packets.size(), count), packets);
  }

  std::size_t flush();
  // Whether the last flush left something that could be sent at once.
  bool has_work() const { return !touched_.empty(); }
  // A long turn flushes early, so that a subscriber that keeps up never looks slow.
  void flush_if_urgent() {
    if (urgent_) [[unlikely]]
      flush();
  }

 private:
  static constexpr std::size_t kSendsABatch = 256;
  static constexpr std::size_t kPartsASend = 32;
  static constexpr std::uint64_t kDeliveriesOfAHeavyTurn = 512;
  // From here on, the copy is a larger part of a send's cost than the call.
  static constexpr std::size_t kWorthASend = 16 * kKiB;

  // One flush does about this much for subscribers that can wait, counted in bytes.
  static constexpr std::size_t kEffortOfAFlush = 16 * kMiB;
  static constexpr std::size_t kEffortOfASend = kWorthASend;

  bool can_wait(const Connection& connection) const;
  bool may_gather(const Connection& connection) const;
  void relay_last(Connection& connection);
  void send_batch();
  void after_send(Connection& connection, const io::Send& send);

  Runtime& runtime_;
  io::Transport& transport_;
  Connections& connections_;
  bool urgent_ = false;
  std::uint64_t deliveries_at_last_flush_ = 0;
  std::vector<ConnectionId> touched_;
  std::vector<ConnectionId> flushing_;
  std::vector<io::Send> sends_;
  std::vector<iovec> parts_;
};

}  // namespace switchyard
