// MQTT 3.1.1 and 5, as the generator's clients speak them. One thread.
#pragma once

#include "bench/load/protocol.h"
#include "dataplane/mqtt/client_packets.h"

namespace switchyard::bench {

class MqttProtocol : public Protocol {
 public:
  MqttProtocol(const Workload& workload, Options options);

  TopicSyntax syntax() const override { return {}; }
  std::string greeting(const Login& login) const override;
  std::string subscribe(std::uint64_t request, std::span<const std::string> filters) const override;
  MessageTemplate message(Bytes topic) const override;
  std::string unsubscribe(std::uint64_t request, Bytes filter) const override;
  std::string removal(Bytes topic) const override;
  Bytes ping() const override { return mqtt::kPingreq; }
  Bytes farewell() const override { return mqtt::kNormalDisconnect; }
  Result<> read(Bytes& bytes, Session& session, Checker& checker, std::string& reply) override;

 protected:
  const Workload& workload() const { return workload_; }

 private:
  Result<> read_other(const mqtt::Frame& frame, Session& session, Checker& checker,
                      std::string& reply) const;
  Result<> read_suback(const mqtt::Frame& frame, Session& session) const;
  bool has_sound_properties(Bytes properties);

  Workload workload_;
  Options options_;
  std::string properties_;        // Of each message.
  std::string sound_properties_;  // The last that were checked in full.
};

}  // namespace switchyard::bench
