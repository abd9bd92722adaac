// Keeps the subscriptions of a persistent MQTT session equal to a set of filters, across
// connections and restarts. The links' thread only.
#pragma once

#include "control/links/connection/reconnecting_client.h"
#include "control/links/spool/store.h"

namespace switchyard::links {

class SessionFilters {
 public:
  static constexpr std::uint16_t kPacketId = UINT16_MAX;  // One request is under way at a time.

  SessionFilters(LinkStore& store, EndpointId endpoint, ReconnectingClient& client);

  // Each set has a greater generation than the last.
  void set_wanted(std::set<std::string> filters, std::uint64_t generation = 0);
  // The latest generation with no filter still to be granted.
  std::uint64_t granted_generation() const { return granted_generation_; }
  // Whether retained messages can be asked for apart, and told from live ones.
  bool takes_snapshots() const;
  // Subscribes to every filter again, with this identifier, to get the retained messages.
  void ask_for_snapshot(std::uint32_t subscription_id);
  // Asks again for the filters that were refused with "quota exceeded".
  void retry_postponed();
  void note_connected(bool has_session);
  // Sends the next request, if one is due. True when there is nothing left to ask or to wait for.
  bool advance();
  // A SUBACK or UNSUBACK. Gives what was refused, as a sentence, or nothing.
  std::string on_ack(const mqtt::Frame& frame);

 private:
  enum class State : std::uint8_t { unsure, granted, refused, postponed };

  void request(mqtt::PacketType type);

  LinkStore& store_;
  const EndpointId endpoint_;
  ReconnectingClient& client_;
  std::set<std::string> wanted_;
  std::map<std::string, State> held_;  // All that the session may have.
  std::vector<std::string> asked_;
  std::uint64_t generation_ = 0;
  std::uint64_t asked_generation_ = 0;
  std::uint64_t granted_generation_ = 0;
  std::uint32_t snapshot_id_ = 0;
  bool has_postponed_ = false;
  bool is_settled_ = false;
};

}  // namespace switchyard::links
