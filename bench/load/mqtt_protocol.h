// MQTT 3.1.1 and 5, as the generator's clients speak them. One thread.
#pragma once

#include "bench/load/protocol.h"
#include "dataplane/mqtt/client_packets.h"

namespace switchyard::bench {

class MqttProtocol : public Protocol {
 public:
  MqttProtocol(const Workload& workload, Options options)
      : workload_(workload), options_(std::move(options)) {}

  TopicSyntax syntax() const override { return {}; }
  std::string greeting(std::size_t client, Bytes client_id) const override;
  std::string subscribe(std::uint64_t request, std::span<const std::string> filters) const override;
  MessageTemplate message(Bytes topic) const override;
  Bytes ping() const override { return mqtt::kPingreq; }
  Bytes farewell() const override { return mqtt::kNormalDisconnect; }
  Result<> read(Bytes& bytes, Session& session, Checker& checker,
                std::string& reply) const override;

 protected:
  const Workload& workload() const { return workload_; }

 private:
  Result<> read_answer(const mqtt::Frame& frame, Session& session) const;
  Result<> read_connack(const mqtt::Frame& frame, Session& session) const;
  Result<> read_suback(const mqtt::Frame& frame, Session& session) const;
  Result<> read_puback(const mqtt::Frame& frame, Session& session) const;

  Workload workload_;
  Options options_;
};

}  // namespace switchyard::bench
