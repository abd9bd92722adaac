// Keeps one client's costly packets from holding up the others. It counts the work of checking
// and routing them in steps of a few nanoseconds. A connection that has had its share of a turn has
// its further packets held, and sits out the next turn. One shard's thread only.
#pragma once

#include <bitset>
#include <map>

#include "dataplane/mqtt/frame.h"
#include "dataplane/session/session.h"
#include "dataplane/shard/connections.h"

namespace switchyard {

class Shard;

class Pacer {
 public:
  static constexpr std::size_t kStepsATurn = 500'000;
  // A batch of publishes cannot be interrupted, so it is cut to have at most this at worst.
  static constexpr std::size_t kStepsOfABatch = 1'000'000;

  explicit Pacer(Shard& shard) : shard_(shard) {}

  // Call when the enforced events have changed.
  void learn_events();

  // Whether the connection's publishes must go through `admit`. Those of the others are cheap.
  bool meters(const Connection& connection) const {
    return has_costly_events_ || steps_of_routing_ != 0 || connection.inbound_aliases != nullptr ||
           connection.session->acl.publish_steps() > kStepsOfACheapProfile;
  }
  // How many bytes of whole publishes at the front may join the batch.
  std::size_t admit(Connection& connection, Bytes bytes);
  // After `admit` gave 0. Routes the batch if that was the reason, and says whether it was.
  bool flush_if_full(Connection& connection);
  // For a publish that `admit` did not take. False if it must be held; it is then resumed in time.
  bool publish_alone(Connection& connection, const mqtt::Frame& frame);

  // For a connection that is being taken over, and so cannot wait. False, and the publish is not
  // made, once it has had several turns' share.
  bool publish_last(Connection& connection, const mqtt::Frame& frame);

  // False if the connection's next packet must be held; it is then resumed in time.
  bool may_go_on(Connection& connection);
  void charge(Connection& connection, std::size_t steps);
  // For the router: so many messages have each been given to so many routes.
  void note_routing(std::size_t messages, std::size_t routes) {
    routed_steps_ += kStepsOfARoute * messages * routes;
  }
  // Routes the batch, and charges what that took.
  void flush(Connection& connection);
  std::size_t spent() const { return turn_ == shard_turn() ? spent_ : 0; }

  // Each connection whose held packets are tried again has a share of its own.
  void begin_share();
  // Once a turn. Resumes those that have waited long enough, and returns how many were waiting.
  std::size_t advance();

 private:
  static constexpr std::size_t kStepsOfACheapProfile = 256;
  static constexpr std::size_t kStepsOfARoute = 16;
  static constexpr std::size_t kUsualRoutes = 256;
  static constexpr std::size_t kRootBits = 4096;

  struct Cost {
    std::size_t certain = 0;   // Charged in advance.
    std::size_t possible = 0;  // The most that its routes and its payload may take.
  };

  std::uint64_t shard_turn() const;
  void note_turn() {
    if (turn_ != shard_turn()) begin_share();
  }
  std::uint64_t measured_steps() const;
  static std::size_t root_bit_of(Bytes topic);
  Cost cost_of(const Connection& connection, const mqtt::Frame& frame) const;

  Shard& shard_;
  bool has_costly_events_ = false;
  bool is_batch_full_ = false;
  std::size_t steps_of_routing_ = 0;  // Of one message at worst, or 0 while that is little.
  std::bitset<kRootBits> roots_;      // Hashes of the first levels of the costly events.
  // The highest among those events.
  std::size_t steps_of_a_topic_byte_ = 0;
  std::size_t steps_of_a_payload_byte_ = 0;

  std::uint64_t turn_ = 0;
  std::size_t spent_ = 0;
  std::size_t possible_in_batch_ = 0;
  std::uint64_t routed_steps_ = 0;
  std::uint64_t last_measured_ = 0;
  std::map<ConnectionId, std::uint64_t> waiting_;  // With the turn in which each may go on.
};

}  // namespace switchyard
