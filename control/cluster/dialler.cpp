#include "control/cluster/dialler.h"

#include <fmt/core.h>
#include <future>

#include "control/common/encodings.h"

namespace switchyard::cluster {

namespace {

Json exchange(NodeLine& line, const Json& request, std::size_t most_bytes) {
  or_refuse(line.send(request.dump()), Status::unavailable);
  return Json::parse(or_refuse(line.receive(most_bytes), Status::unavailable));
}

void throw_if_refused(const Json& answer) {
  if (const std::optional<Field> refusal = Field(answer).find("refusal"))
    throw Refusal(static_cast<Status>(Field(answer).at("status").number(400, 599)),
                  refusal->text());
}

}  // namespace

std::pair<NodeLine, std::uint64_t> Dialler::open(NodeId node,
                                                 std::optional<std::uint16_t> shard) const {
  const Member member = observer_.picture()->chart.members[node];
  try {
    const io::Endpoint endpoint =
        or_refuse(io::parse_endpoint(member.address), Status::unavailable);
    NodeLine line =
        or_refuse(NodeLine::dial(endpoint, credentials_.contexts.dialling,
                                 {SteadyClock().now() + kTimeToGreet, credentials_.stop}),
                  Status::unavailable);
    if (!line.may_be_node(member.name))
      throw Refusal(Status::unauthorized, "the certificate at its address does not name it");
    const Json hello = Json::Object{{"protocol", frame::kProtocolVersion},
                                    {"cluster", credentials_.cluster},
                                    {"from", credentials_.self},
                                    {"to", node},
                                    {"incarnation", credentials_.incarnation},
                                    {"shard", shard ? Json(*shard) : Json()}};
    const Json welcome = exchange(line, hello, kLargestGreeting);
    throw_if_refused(welcome);
    return {std::move(line), Field(welcome).at("incarnation").number(0, INT64_MAX)};
  } catch (const Refusal& refusal) {
    throw Refusal(Status::unavailable,
                  fmt::format("cannot reach node {}: {}", in_quotes(member.name), refusal.what()));
  }
}

Json Dialler::call(NodeId node, const Json& request, Duration patience) const {
  NodeLine line = open(node, {}).first;
  line.patience.deadline = SteadyClock().now() + patience;
  Json answer;
  try {
    answer = exchange(line, request, kLargestCall);
  } catch (const Refusal& refusal) {
    throw Refusal(
        Status::unavailable,
        fmt::format("node {}: {}", in_quotes(observer_.picture()->chart.members[node].name),
                    refusal.what()));
  }
  throw_if_refused(answer);
  return answer;
}

Dialler::Answers Dialler::call_each(NodeSet nodes, const Json& request, Duration patience) const {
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
void Dialler::check_proof(const std::string& own_address) const {
  const auto probe = [this](const std::string& address) -> Result<std::string> {
    Result<io::Endpoint> endpoint = io::parse_endpoint(address);
    if (!endpoint) return endpoint.error();
    Result<NodeLine> line = NodeLine::dial(*endpoint, credentials_.contexts.dialling,
                                           {SteadyClock().now() + kTimeToGreet});
    if (!line) return line.error();
    static_cast<void>(line->send(kProbe));
    return line->receive(kLargestGreeting);
  };
  const std::shared_ptr<const Picture> picture = observer_.picture();
  std::string objection;
  for (const NodeId node : picture->chart.live) {
    const Member& member = picture->chart.members[node];
    if (member.address == own_address) continue;
    const Result<std::string> answer = probe(member.address);
    if (answer) return;
    if (answer.error().message.starts_with(NodeLine::kUnproven))
      objection = fmt::format("node {}: {}", in_quotes(member.name), answer.error().message);
  }
  if (!objection.empty()) throw Refusal(Status::unauthorized, objection);
}

void Dialler::add(const node::DialWish& wish) {
  const auto [entry, is_new] = queues_.try_emplace(wish.node);
  Queue& queue = entry->second;
  if (is_new) queue.worker.start("dialler", warn_, [this, &queue] { return dial(queue); });
  {
    const std::lock_guard lock(queue.mutex);
    queue.wishes.push_back(wish);
  }
  queue.worker.nudge();
}

void Dialler::stop() { queues_.clear(); }

// After one failure, the other shards' wishes fail without a try.
Duration Dialler::dial(Queue& queue) {
  std::vector<node::DialWish> wishes;
  {
    const std::lock_guard lock(queue.mutex);
    wishes.swap(queue.wishes);
  }
  std::span<const node::DialWish> left = wishes;
  try {
    for (; !left.empty(); left = left.subspan(1)) {
      const node::DialWish& wish = left.front();
      auto [line, incarnation] = open(wish.node, wish.shard);
      controls_->admit(std::move(line), {wish.node, wish.shard, incarnation, true});
      queue.last_failure.clear();
    }
  } catch (const Refusal& refusal) {
    if (std::exchange(queue.last_failure, refusal.what()) != refusal.what())
      warn_(queue.last_failure);
  }
  for (const node::DialWish& wish : left) controls_->note_failed_dial(wish);
  return std::chrono::hours(1);
}

}  // namespace switchyard::cluster
