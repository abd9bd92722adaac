// The dialling end of a mesh link, which this site defined. The links' thread only.
#pragma once

#include "control/links/config/definition.h"
#include "control/links/connection/reconnecting_client.h"
#include "control/links/endpoints/mesh_endpoint.h"

namespace switchyard::links {

class DialledEndpoint final : public MeshEndpoint, private ReconnectingClient::Owner {
 public:
  DialledEndpoint(Site& site, std::shared_ptr<const Link> link);

  void poll() override;
  void flush() override;
  pollfd poll_entry() const override { return client_.poll_entry(); }
  std::unique_ptr<LinkConnection> close(bool is_deleted) override;

 private:
  void on_greeting(const SiteFrame& frame) override;

  std::unique_ptr<LinkConnection> open_connection(std::size_t attempt) override;
  void on_connack(const mqtt::Connack& connack) override;
  void on_packet(const mqtt::Frame& frame) override;
  void on_failure(const std::string& reason) override;

  void send_output(bool is_first);

  const std::shared_ptr<const Link> link_;
  ReconnectingClient client_{*this, mqtt::Version::v5, site_.context.environment.random()};
  std::optional<Instant> hello_sent_;  // Set until the far end answers.
};

}  // namespace switchyard::links
