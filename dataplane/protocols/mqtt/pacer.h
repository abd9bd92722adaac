// Keeps one client's costly packets from holding up the others. It counts the work of checking
// and routing them in steps of a few nanoseconds. A connection that has had its share of a turn has
// its further packets held, and sits out the next turn. One shard's thread only.
#pragma once

#include <bitset>
#include <map>

#include "dataplane/mqtt/frame.h"
#include "dataplane/protocols/mqtt/fwd.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/session/connection.h"
#include "dataplane/validation/payload_checks.h"

namespace switchyard {

class Pacer {
 public:
  Pacer(Runtime& runtime, Validation& validation, PayloadChecks& payload_checks,
        PublishPolicy& policy, Router& router, Connections& connections, Packets& packets,
        ClientPublishes& client_publishes)
      : runtime_(runtime), validation_(validation), payload_checks_(payload_checks),
        policy_(policy), router_(router), connections_(connections), packets_(packets),
        client_publishes_(client_publishes) {}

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
  bool route_if_full(Connection& connection);
  // For a publish that `admit` did not take. False if it must be held; it is then resumed in time.
  bool publish_alone(Connection& connection, const mqtt::Frame& frame);

  // For a connection that is being taken over, and so cannot wait. False, and the publish is not
  // made, once it has had several turns' share.
  bool publish_last(Connection& connection, const mqtt::Frame& frame);

  // False if the connection's next packet must be held; it is then resumed in time.
  bool may_go_on(Connection& connection);
  void charge(Connection& connection, std::size_t steps);
  // Withdraws the check of its payload, if one is under way.
  void forget(const Connection& connection) { checks_.erase(id_of(connection)); }
  std::size_t spent() const { return turn_ == runtime_.turn ? spent_ : 0; }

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

  void note_turn() {
    if (turn_ != runtime_.turn) begin_share();
  }
  // Routes the batch, and charges what that took.
  void route(Connection& connection, const CheckedPayload* checked = nullptr);
  std::optional<CheckedPayload> check_payload(Connection& connection, const mqtt::Publish& message);
  std::uint64_t measured_steps() const;
  static std::size_t root_bit_of(Bytes topic);
  Cost cost_of(const Connection& connection, const mqtt::Frame& frame) const;

  Runtime& runtime_;
  Validation& validation_;
  PayloadChecks& payload_checks_;
  PublishPolicy& policy_;
  Router& router_;
  Connections& connections_;
  Packets& packets_;
  ClientPublishes& client_publishes_;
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
  std::uint64_t last_measured_ = 0;
  std::map<ConnectionId, PayloadChecks::Pending> checks_;
  std::map<ConnectionId, std::uint64_t> waiting_;  // With the turn in which each may go on.
};

}  // namespace switchyard
