#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <unordered_map>
#include <vector>

#include "bench/floor/relay.h"
#include "bench/workload/payload.h"
#include "dataplane/base/taking.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/mqtt/encode.h"

namespace switchyard::bench {
namespace {

using mqtt::PacketType;

// The journal is written over and over, so that a sync has no metadata to write.
constexpr off_t kJournalBytes = 16 * kMiB;
constexpr std::size_t kMostLevels = 256;

struct Client {
  Client(Descriptor accepted, const framing::Layers& layers)
      : socket(std::move(accepted)), pipeline(layers) {}

  Descriptor socket;
  framing::Pipeline pipeline;
  mqtt::Version version = mqtt::Version::v311;
  std::size_t number = 0;  // That its client id ends with.
  std::optional<std::size_t> audience;
  bool is_listed = false;
  bool is_leaving = false;
  std::string unfinished;
  std::string output;
};

struct Audience {
  std::vector<Client*> members;
  std::size_t next = 0;
};

Bytes last_level_of(Bytes topic) { return topic.substr(topic.rfind('/') + 1); }

class AnsweringRelay final : public Relay {
 public:
  AnsweringRelay(framing::Layers layers, Descriptor journal)
      : layers_(std::move(layers)), journal_(std::move(journal)) {}

 private:
  void open(Descriptor socket) override {
    const std::size_t number = socket.get();
    if (clients_.size() <= number) clients_.resize(number + 1);
    clients_[number] = std::make_unique<Client>(std::move(socket), layers_);
  }

  void read(int socket) override {
    Client& client = *clients_[socket];
    framing::ScratchBuffer& stream = space_.stream;
    stream.clear();
    stream.append(client.unfinished);
    const bool is_plain = client.pipeline.is_transparent();
    char* const room = (is_plain ? stream : received_).room_for(kRelayReadBytes);
    const ssize_t got = recv(socket, room, kRelayReadBytes, MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (got <= 0) return leave(client);
    if (is_plain) {
      stream.commit(got);
    } else {
      if (client.pipeline.receive({room, room + got}, space_)) leave(client);
      send_wire(client);
    }
    Bytes rest = stream.bytes();
    while (mqtt::read_header(rest).whole_in(rest)) answer(client, mqtt::take_frame(rest));
    client.unfinished.assign(rest);
  }

  void answer(Client& client, const mqtt::Frame& frame) {
    switch (frame.type()) {
      case PacketType::publish: return pass_on(client, frame);
      case PacketType::puback:
      case PacketType::pubcomp: return;
      case PacketType::pubrec:
      case PacketType::pubrel:
        return acknowledge(
            client, frame.type() == PacketType::pubrec ? PacketType::pubrel : PacketType::pubcomp,
            mqtt::Reader(frame.body()).u16());
      case PacketType::connect: return welcome(client, frame);
      case PacketType::subscribe:
      case PacketType::unsubscribe: return subscribe(client, frame);
      case PacketType::pingreq: return write(client, mqtt::kPingresp);
      default: return leave(client);
    }
  }

  void welcome(Client& client, const mqtt::Frame& frame) {
    mqtt::Connect connect;
    if (mqtt::decode_connect(frame, kMostLevels, connect)) return leave(client);
    client.version = connect.version;
    const Bytes id = connect.client_id;
    client.number =
        parse_number<std::size_t>(id.substr(id.find_last_not_of("0123456789") + 1)).value_or(0);
    write(client,
          mqtt::encode_connack(connect.version, mqtt::Reason::success, !connect.clean_start, {}));
  }

  // A subscriber's number is its audience. A shared group is the only audience of its workload.
  void subscribe(Client& client, const mqtt::Frame& frame) {
    mqtt::FilterList list;
    if (mqtt::decode_filter_list(frame, client.version, list)) return leave(client);
    const bool subscribes = frame.type() == PacketType::subscribe;
    std::string reasons;
    mqtt::FilterRequest request;
    for (mqtt::FilterRequest next; list.next(next); request = next)
      reasons += static_cast<char>(subscribes ? next.options.qos() : mqtt::Qos::at_most_once);
    write(client, mqtt::encode_filter_ack(subscribes ? PacketType::suback : PacketType::unsuback,
                                          client.version, list.packet_id, reasons, {}));
    if (!subscribes) return;
    if (const auto kept = retained_.find(std::string(last_level_of(request.filter)));
        kept != retained_.end())
      write(client, kept->second);
    if (client.audience) return;
    client.audience = request.filter.starts_with("$share/") ? 0 : client.number;
    if (audiences_.size() <= *client.audience) audiences_.resize(*client.audience + 1);
    audiences_[*client.audience].members.push_back(&client);
  }

  // The label in its payload says where a message goes. One with nowhere to go is for a lookup.
  void pass_on(Client& client, const mqtt::Frame& frame) {
    mqtt::Publish publish;
    if (!mqtt::split_publish(frame, client.version, publish) ||
        publish.payload.size() < kLabelBytes)
      return;
    if (publish.qos != mqtt::Qos::at_most_once) {
      acknowledge(client,
                  publish.qos == mqtt::Qos::at_least_once ? PacketType::puback : PacketType::pubrec,
                  publish.packet_id);
    }
    if (journal_) unsynced_.append(frame.packet);
    const std::size_t number = label_in(publish.payload).audience;
    if (number >= audiences_.size() || audiences_[number].members.empty()) {
      retained_[std::string(last_level_of(publish.topic))] = frame.packet;
      return;
    }
    Audience& audience = audiences_[number];
    if (++audience.next >= audience.members.size()) audience.next = 0;
    Client& member = *audience.members[audience.next];
    write(member, frame.packet);
    member.output[member.output.size() - frame.packet.size()] &= ~mqtt::kRetainFlag;
  }

  void acknowledge(Client& client, PacketType type, std::uint16_t packet_id) {
    char ack[mqtt::kMaxShortAckSize];
    write(client, {ack, mqtt::put_ack(ack, type, packet_id, client.version)});
  }

  void write(Client& client, Bytes bytes) {
    client.output.append(bytes);
    if (!std::exchange(client.is_listed, true)) listed_.push_back(&client);
  }

  void leave(Client& client) {
    client.is_leaving = true;
    write(client, {});
  }

  void send_wire(const Client& client) {
    send_all(client.socket.get(), space_.wire.bytes());
    space_.wire.clear();
  }

  Result<> flush() override {
    if (!unsynced_.empty()) {
      if (pwrite(journal_.get(), unsynced_.data(), unsynced_.size(), journal_end_) < 0 ||
          fdatasync(journal_.get()) != 0)
        return system_error("cannot write the journal", errno);
      journal_end_ = (journal_end_ + static_cast<off_t>(unsynced_.size())) % kJournalBytes;
      unsynced_.clear();
    }
    for (Client* const client : listed_) {
      const Bytes output = client->output;
      if (client->pipeline.is_transparent()) {
        send_all(client->socket.get(), output);
      } else if (client->pipeline.can_send() && !output.empty()) {
        client->pipeline.send({&output, 1}, space_);
        send_wire(*client);
      }
      client->output.clear();
      client->is_listed = false;
      if (!client->is_leaving) continue;
      if (client->audience) std::erase(audiences_[*client->audience].members, client);
      clients_[client->socket.get()].reset();
    }
    listed_.clear();
    return {};
  }

  const framing::Layers layers_;
  const Descriptor journal_;
  off_t journal_end_ = 0;
  std::string unsynced_;
  std::vector<std::unique_ptr<Client>> clients_;  // By descriptor.
  std::vector<Client*> listed_;                   // They have output, or are leaving.
  std::vector<Audience> audiences_;
  std::unordered_map<std::string, std::string> retained_;  // Packets, by their topic's last level.
  framing::ScratchBuffer received_;
  framing::Workspace space_;
};

}  // namespace

std::unique_ptr<Relay> make_answering_relay(framing::Layers layers, Descriptor journal) {
  return std::make_unique<AnsweringRelay>(std::move(layers), std::move(journal));
}

}  // namespace switchyard::bench
