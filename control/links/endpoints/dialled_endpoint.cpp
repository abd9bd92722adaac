#include "control/links/endpoints/dialled_endpoint.h"

#include "control/common/encodings.h"
#include "control/links/endpoints/site.h"

namespace switchyard::links {

DialledEndpoint::DialledEndpoint(Site& site, std::shared_ptr<const Link> link)
    : MeshEndpoint(site, link->id, link->name, link->spool_size), link_(std::move(link)) {
  site.routing.set_acl(id(), {link_->exports.compiled, link_->imports.compiled});
  assume_full_interest();
}

void DialledEndpoint::poll() {
  constexpr Duration kHelloTime = std::chrono::seconds(30);
  client_.poll(site_.now, true);
  try {
    if (hello_sent_ && site_.now - *hello_sent_ > kHelloTime)
      throw LinkFailure("the far end did not answer in time");
    send_control_frames();
  } catch (const LinkFailure& failure) {
    client_.fail(site_.now, failure.what());
  }
}

void DialledEndpoint::send_output(bool is_first) {
  if (output_.empty()) return;
  const std::uint32_t largest =
      client_.limit(mqtt::PropertyId::maximum_packet_size, mqtt::kMaxPacketSize);
  client_.send(tunnel_packets(output_, largest, is_first));
  output_.clear();
}

void DialledEndpoint::flush() {
  send_output(false);
  client_.flush();
}

std::unique_ptr<LinkConnection> DialledEndpoint::close(bool is_deleted) {
  if (is_deleted && is_up()) append_frame(output_, FrameType::deleted, {});
  send_output(false);
  hello_sent_.reset();
  end({});
  return client_.disconnect(mqtt::kNormalDisconnect);
}

std::unique_ptr<LinkConnection> DialledEndpoint::open_connection(std::size_t attempt) {
  std::unique_ptr<LinkConnection> connection = site_.context.environment.dial(*link_, attempt);
  connection->send(
      mqtt::encode_connect({.version = mqtt::Version::v5,
                            .client_id = link_->effective_client_id(),
                            .keep_alive_seconds = ReconnectingClient::kKeepAliveSeconds,
                            .username = link_->username,
                            .password = link_->password}));
  return connection;
}

void DialledEndpoint::on_connack(const mqtt::Connack& /*connack*/) {
  const Hello hello{kProtocolVersion, site_.routing.self(), id(), link_->spool_size, name()};
  append_frame(output_, FrameType::hello, hello.encode());
  send_output(true);
  hello_sent_ = site_.now;
}

void DialledEndpoint::on_packet(const mqtt::Frame& frame) {
  const Bytes body = frame.body();
  if (frame.type() != mqtt::PacketType::auth || !body.starts_with(kTunnelMark) ||
      body == kTunnelMark)
    throw LinkFailure("the far end sent a packet that is no part of a link");
  on_bytes(body.substr(kTunnelMark.size() + 1));
}

void DialledEndpoint::on_greeting(const SiteFrame& frame) {
  hello_sent_.reset();
  if (frame.type == FrameType::refusal)
    throw LinkFailure("the far site refused the link: " + in_quotes(frame.body));
  const std::optional<Hello> hello = Hello::decode(frame.body);
  if (frame.type != FrameType::hello || !hello || hello->version != kProtocolVersion)
    throw LinkFailure("the far site speaks another version of the links' protocol");
  begin(*hello);
}

// A broker that is not a Switchyard sees the hello as a protocol error, and disconnects.
void DialledEndpoint::on_failure(const std::string& reason) {
  const bool may_be_foreign =
      hello_sent_ && reason.find(access::kLinkingTopic) == std::string::npos;
  hello_sent_.reset();
  end(may_be_foreign ? reason + R"(; if it is not a Switchyard, set "mode": "bridge")" : reason);
}

}  // namespace switchyard::links
