#include "control/cluster/peer_connector.h"

#include <fmt/core.h>
#include <future>

#include "control/common/encodings.h"

namespace switchyard::cluster {

namespace {

Json exchange(PeerSocket& connection, const Json& request, std::size_t most_bytes) {
  or_refuse(connection.send(request.dump()), Status::unavailable);
  return Json::parse(or_refuse(connection.receive(most_bytes), Status::unavailable));
}

void throw_if_refused(const Json& answer) {
  if (const std::optional<Field> refusal = Field(answer).find("refusal"))
    throw Refusal(static_cast<Status>(Field(answer).at("status").number(400, 599)),
                  refusal->text());
}

}  // namespace

Result<PeerSocket> PeerConnector::dial(const std::string& address, int stop) const {
  Result<io::Endpoint> endpoint = io::parse_endpoint(address);
  if (!endpoint) return endpoint.error();
  return PeerSocket::dial(*endpoint, credentials_.contexts.dialling,
                          {SteadyClock().now() + kTimeForHello, stop});
}

std::pair<PeerSocket, std::uint64_t> PeerConnector::open(NodeId node,
                                                         std::optional<std::uint16_t> shard) const {
  const Member member = watcher_.snapshot()->metadata.members[node];
  try {
    PeerSocket connection = or_refuse(dial(member.address, credentials_.stop), Status::unavailable);
    if (!connection.may_be_node(member.name))
      throw Refusal(Status::unauthorized, "the certificate at its address does not name it");
    const Json hello = Json::Object{{"protocol", frame::kProtocolVersion},
                                    {"cluster", credentials_.cluster},
                                    {"from", credentials_.self},
                                    {"to", node},
                                    {"incarnation", credentials_.incarnation},
                                    {"shard", shard ? Json(*shard) : Json()}};
    const Json welcome = exchange(connection, hello, kLargestHello);
    throw_if_refused(welcome);
    return {std::move(connection), Field(welcome).at("incarnation").number(0, INT64_MAX)};
  } catch (const Refusal& refusal) {
    throw Refusal(Status::unavailable,
                  fmt::format("cannot reach node {}: {}", in_quotes(member.name), refusal.what()));
  }
}

Json PeerConnector::call(NodeId node, const Json& request, Duration patience) const {
  PeerSocket connection = open(node, {}).first;
  connection.patience.deadline = SteadyClock().now() + patience;
  Json answer;
  try {
    answer = exchange(connection, request, kLargestCall);
  } catch (const Refusal& refusal) {
    throw Refusal(
        Status::unavailable,
        fmt::format("node {}: {}", in_quotes(watcher_.snapshot()->metadata.members[node].name),
                    refusal.what()));
  }
  throw_if_refused(answer);
  return answer;
}

PeerConnector::Answers PeerConnector::call_each(NodeSet nodes, const Json& request,
                                                Duration patience) const {
  std::map<NodeId, std::future<Json>> calls;
  for (const NodeId node : nodes)
    calls[node] =
        std::async(std::launch::async, [&, node] { return call(node, request, patience); });
  Answers answers;
  for (auto& [node, answer] : calls) {
    try {
      answers.emplace(node, answer.get());
    } catch (const Refusal& refusal) {
      answers.emplace(node, refusal);
    }
  }
  return answers;
}

// In TLS 1.3 a client learns that its certificate was refused only when it reads.
void PeerConnector::check_credentials(const std::string& own_address) const {
  const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.snapshot();
  std::string objection;
  for (const NodeId node : snapshot->metadata.live) {
    const Member& member = snapshot->metadata.members[node];
    if (member.address == own_address) continue;
    Result<PeerSocket> connection = dial(member.address, -1);
    if (connection) static_cast<void>(connection->send(kProbe));
    const Result<std::string> answer =
        connection ? connection->receive(kLargestHello) : connection.error();
    if (answer) return;
    if (answer.error().message.starts_with(PeerSocket::kUnproven))
      objection = fmt::format("node {}: {}", in_quotes(member.name), answer.error().message);
  }
  if (!objection.empty()) throw Refusal(Status::unauthorized, objection);
}

void PeerConnector::add(const DialRequest& request) {
  const auto [entry, is_new] = queues_.try_emplace(request.node);
  Queue& queue = entry->second;
  if (is_new) queue.worker.start("connector", warn_, [this, &queue] { return serve(queue); });
  queue.requests.post(request);
  queue.worker.nudge();
}

// After one failure, the other shards' requests fail without a try.
Duration PeerConnector::serve(Queue& queue) {
  std::vector<DialRequest> requests;
  queue.requests.take_all(requests);
  std::span<const DialRequest> left = requests;
  try {
    for (; !left.empty(); left = left.subspan(1)) {
      const DialRequest& request = left.front();
      auto [connection, incarnation] = open(request.node, request.shard);
      admin_->admit(std::move(connection), {request.node, request.shard, incarnation, true});
      queue.last_failure.clear();
    }
  } catch (const Refusal& refusal) {
    if (std::exchange(queue.last_failure, refusal.what()) != refusal.what())
      warn_(queue.last_failure);
  }
  for (const DialRequest& request : left) admin_->note_failed_dial(request);
  return std::chrono::hours(1);
}

}  // namespace switchyard::cluster
