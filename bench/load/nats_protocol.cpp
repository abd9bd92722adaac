#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "bench/load/protocol.h"

namespace switchyard::bench {
namespace {

constexpr Bytes kLineEnd = "\r\n";
constexpr Bytes kDelivery = "MSG ";
// The server answers in order, so a PONG acknowledges all that came before its PING.
constexpr Bytes kPing = "PING\r\n";
constexpr Bytes kPong = "PONG\r\n";
// JetStream acknowledges with a message. One subject for each publisher is the least work for it.
constexpr Bytes kInbox = "_INBOX.";
constexpr std::size_t kInboxes = 26;

std::string json_string(Bytes text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Error unexpected(Bytes line) { return {fmt::format("the server sent {:?}", line.substr(0, 200))}; }

Result<> read_control(Bytes line, Session& session, std::string& reply) {
  if (line == kPing) {
    reply.append(kPong);
  } else if (line == kPong) {
    if (session.accepted) ++session.subscribes_answered;
    session.accepted = true;
  } else if (!line.starts_with("INFO ")) {
    return unexpected(line);
  }
  return {};
}

class NatsProtocol final : public Protocol {
 public:
  NatsProtocol(const Workload& workload, const Options& options)
      : payload_bytes_(workload.payload_bytes), stores_(workload.stores()),
        consumes_(workload.measure == Measure::consuming) {
    if (options.username) credentials_ += ",\"user\":" + json_string(*options.username);
    if (options.password) credentials_ += ",\"pass\":" + json_string(*options.password);
  }

  TopicSyntax syntax() const override { return {'.', '*', '>'}; }

  std::string greeting(const Login& login) const override {
    const std::string inbox =
        stores_ ? fmt::format("SUB {}{} 1\r\n", kInbox, inbox_of(login.client)) : "";
    return fmt::format("CONNECT {{\"verbose\":false,\"pedantic\":false,\"name\":{}{}}}\r\n{}{}",
                       json_string(login.client_id), credentials_, inbox, kPing);
  }

  std::string subscribe(std::uint64_t request,
                        std::span<const std::string> filters) const override {
    std::string lines;
    for (std::size_t at = 0; at < filters.size(); ++at) {
      lines += fmt::format("SUB {} {}.{}\r\n", filters[at], request, at);
    }
    return lines.append(kPing);
  }

  MessageTemplate message(Bytes topic) const override {
    const std::string inbox = stores_ ? fmt::format(" {}{}", kInbox, inbox_of(0)) : "";
    const std::string head = fmt::format("PUB {}{} {}\r\n", topic, inbox, payload_bytes_);
    MessageTemplate message{(head + std::string(payload_bytes_, '\0')).append(kLineEnd),
                            head.find(topic), head.size()};
    if (stores_) message.inbox_at = head.find(kInbox) + kInbox.size();
    return message;
  }

  // It is the server that pings.
  Bytes ping() const override { return {}; }
  Bytes farewell() const override { return {}; }

  Result<> read(Bytes& bytes, Session& session, Checker& checker, std::string& reply) override {
    for (std::size_t end = 0; (end = bytes.find('\n')) != Bytes::npos;) {
      const Bytes line = bytes.substr(0, end + 1);
      if (!line.starts_with(kDelivery)) {
        if (Result<> control = read_control(line, session, reply); !control) return control;
        bytes.remove_prefix(line.size());
        continue;
      }
      // MSG SUBJECT SUBSCRIPTION [REPLY] SIZE
      const Bytes fields = line.substr(kDelivery.size());
      const Bytes topic = fields.substr(0, fields.find(' '));
      std::uint32_t size = 0;
      if (std::from_chars(&line[line.rfind(' ') + 1], &line.back(), size).ec != std::errc{}) {
        return unexpected(line);
      }
      const std::size_t whole = line.size() + size + kLineEnd.size();
      if (bytes.size() < whole) break;
      const Bytes payload = bytes.substr(line.size(), size);
      if (stores_) {
        if (!payload.starts_with("{\"stream\"")) return unexpected(payload);
        ++session.publishes_answered;
      } else if (!checker.accept(topic, payload)) {
        return checker.explain(topic, payload);
      } else if (consumes_) {
        const Bytes subjects = fields.substr(0, fields.rfind(' '));
        reply.append("PUB ").append(subjects.substr(subjects.rfind(' ') + 1)).append(" 0\r\n\r\n");
      }
      bytes.remove_prefix(whole);
    }
    return {};
  }

 private:
  std::size_t payload_bytes_;
  bool stores_;
  bool consumes_;
  std::string credentials_;
};

}  // namespace

ProtocolResult make_nats_protocol(const Workload& workload, const Options& options) {
  if (workload.qos != mqtt::Qos::at_most_once && !workload.is_durable()) {
    return Error{fmt::format("NATS has no acknowledgements, so it cannot run {}", workload.name)};
  }
  if (workload.has_user_per_client || (workload.stores() && workload.publishers > kInboxes))
    return Error{fmt::format("over NATS, clients share one user, and at most {} store", kInboxes)};
  return {std::make_unique<NatsProtocol>(workload, options)};
}

}  // namespace switchyard::bench
