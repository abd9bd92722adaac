#include "control/cluster/acceptor.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include "control/common/encodings.h"

namespace switchyard::cluster {

namespace {

std::string describe_refusal(const Refusal& refusal) {
  return Json(Json::Object{{"refusal", refusal.what()},
                           {"status", static_cast<int>(refusal.status)}})
      .dump();
}

}  // namespace

void Acceptor::start(NodeAdmin admin, Answer answer) {
  admin_.emplace(admin);
  answer_ = std::move(answer);
  worker_.start("acceptor", warn_, [this] { return accept_one(); });
}

void Acceptor::stop() {
  worker_.stop();
  handlers_.clear();
}

// Until the shards take peer connections, the other nodes wait in the kernel's queue.
Duration Acceptor::accept_one() {
  if (!admin_->takes_peers()) return std::chrono::milliseconds(5);
  pollfd watched[] = {{socket_.descriptor.get(), POLLIN, 0}, {credentials_.stop, POLLIN, 0}};
  poll(watched, std::size(watched), -1);
  Descriptor socket(watched[1].revents == 0
                        ? accept4(socket_.descriptor.get(), nullptr, nullptr, SOCK_CLOEXEC)
                        : -1);
  if (!socket) return std::chrono::milliseconds(20);
  handlers_.remove_if([](const std::future<void>& each) {
    return each.wait_for(Duration::zero()) == std::future_status::ready;
  });
  if (handlers_.size() >= kMostConnections) {
    note_refused(io::peer_of(socket.get()), "too many others are being attended to");
  } else {
    handlers_.push_back(std::async(std::launch::async, &Acceptor::handle, this, std::move(socket)));
  }
  return {};
}

void Acceptor::handle(Descriptor socket) {
  const std::string peer = io::peer_of(socket.get());
  try {
    PeerSocket connection =
        or_refuse(PeerSocket::accept(std::move(socket), credentials_.contexts.accepting,
                                     {SteadyClock().now() + kTimeForHello, credentials_.stop}),
                  Status::unauthorized);
    const std::string text = or_refuse(connection.receive(kLargestHello), Status::unauthorized);
    if (text == kProbe) return static_cast<void>(connection.send(kProbe));
    const std::optional<PeerIdentity> identity = exchange_hello(connection, text);
    identity ? admin_->admit(std::move(connection), *identity) : answer_call(connection);
  } catch (const Refusal& refusal) {
    note_refused(peer, refusal.what());
  }
}

// Returns nothing if the connection is for an RPC, and not for a shard.
std::optional<PeerIdentity> Acceptor::exchange_hello(PeerSocket& connection, Bytes text) {
  std::optional<PeerIdentity> identity;
  try {
    const Json json = Json::parse(text);
    const Field hello(json);
    const auto name_of = [&](std::uint64_t node) {
      return in_quotes(watcher_.snapshot()->metadata.members[node].name);
    };
    if (const std::uint64_t protocol = hello.at("protocol").number(0, INT64_MAX);
        protocol != frame::kProtocolVersion)
      throw Refusal(Status::conflict,
                    fmt::format("node {} speaks version {} of the protocol, and node {} version {}",
                                name_of(hello.at("from").number(1, kLastNode)), protocol,
                                name_of(credentials_.self), frame::kProtocolVersion));
    if (hello.at("cluster").text() != credentials_.cluster)
      throw Refusal(Status::conflict, "the two nodes are of different clusters");
    const auto from = static_cast<NodeId>(hello.at("from").number(1, kLastNode));
    if (hello.at("to").number(1, kLastNode) != credentials_.self || from == credentials_.self)
      throw Refusal(Status::conflict, "another node has that address");
    if (connection.has_certificate()) check_name(connection, from);
    if (const std::optional<Field> shard = hello.find("shard"))
      identity = {from, static_cast<std::uint16_t>(shard->number(0, 1023)),
                  hello.at("incarnation").number(0, INT64_MAX)};
  } catch (const Refusal& refusal) {
    static_cast<void>(connection.send(describe_refusal(refusal)));
    throw;
  }
  or_refuse(connection.send(Json(Json::Object{{"incarnation", credentials_.incarnation}}).dump()),
            Status::unavailable);
  return identity;
}

void Acceptor::check_name(const PeerSocket& connection, NodeId claimed) const {
  // The watch may not yet have brought the record of a node that has just joined.
  const Instant deadline = SteadyClock().now() + kTimeForHello / 2;
  std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.snapshot();
  while (!snapshot->metadata.known.contains(claimed)) {
    if (!watcher_.await(snapshot->revision + 1, deadline - SteadyClock().now()))
      throw Refusal(Status::unauthorized, fmt::format("there is no node number {}", claimed));
    snapshot = watcher_.snapshot();
  }
  if (const std::string& name = snapshot->metadata.members[claimed].name;
      !connection.may_be_node(name))
    throw Refusal(Status::unauthorized,
                  "the caller's certificate does not name the node " + in_quotes(name));
}

void Acceptor::answer_call(PeerSocket& connection) {
  constexpr Duration kMessageTimeout = std::chrono::seconds(10);
  connection.patience.deadline = SteadyClock().now() + kMessageTimeout;
  Result<std::string> request = connection.receive(kLargestCall);
  if (!request) return;
  std::string answer;
  try {
    answer = answer_(Field(Json::parse(*request))).dump();
  } catch (const Refusal& refusal) {
    answer = describe_refusal(refusal);
  }
  connection.patience.deadline = SteadyClock().now() + kMessageTimeout;
  static_cast<void>(connection.send(answer));
}

void Acceptor::note_refused(const std::string& peer, const std::string& cause) {
  ++refused_;
  const Instant now = SteadyClock().now();
  if (Instant next = next_warning_.load();
      now >= next && next_warning_.compare_exchange_strong(next, now + std::chrono::seconds(5)))
    warn_(fmt::format("refused a node's connection from {}: {}", peer, cause));
}

}  // namespace switchyard::cluster
