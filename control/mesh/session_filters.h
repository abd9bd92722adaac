// Keeps the subscriptions of a persistent MQTT session equal to a set of filters, across
// connections and restarts. The links' thread only.
#pragma once

#include "control/mesh/depot.h"
#include "control/mesh/uplink.h"

namespace switchyard::mesh {

class SessionFilters {
 public:
  static constexpr std::uint16_t kPacketId = UINT16_MAX;  // One request is under way at a time.

  SessionFilters(Depot& depot, BorderId border, Uplink& uplink);

  void set_wanted(std::set<std::string> filters);
  void note_connected(bool has_session);
  // Sends the next request, if one is due. True when there is nothing left to ask or to wait for.
  bool advance();
  // A SUBACK or UNSUBACK. Gives what was refused, as a sentence, or nothing.
  std::string take_answer(const mqtt::Frame& frame);

 private:
  enum class State : std::uint8_t { unsure, granted, refused };

  void request(mqtt::PacketType type);

  Depot& depot_;
  const BorderId border_;
  Uplink& uplink_;
  std::set<std::string> wanted_;
  std::map<std::string, State> held_;  // All that the session may have.
  std::vector<std::string> asked_;
  bool is_settled_ = false;
};

}  // namespace switchyard::mesh
