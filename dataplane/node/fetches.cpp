#include "dataplane/node/fetches.h"

#include "dataplane/node/agent.h"
#include "dataplane/shard/frame_checks.h"

namespace switchyard::node {

namespace {

// A watch may rightly take longer. It is then simply asked again.
constexpr Duration kLongestFetch = std::chrono::seconds(10);

Unit unit_of(const record::Fetch& asked) {
  return asked.fetch.source == stream::kDeadLetters ? Unit::of_subscription(asked.subscription)
                                                    : Unit{asked.stream, asked.fetch.source};
}

}  // namespace

void Fetches::send(const record::Fetch& asked) {
  const stream::Fetch& fetch = asked.fetch;
  const NodeId leader = agent_.chart().leader_of(unit_of(asked));
  const bool is_sent = agent_.switchboard.call(
      leader, frame::Fetch{unit_of(asked), ++last_token_, fetch.from.offset,
                           fetch.from.frame_position, fetch.from.frame_offset, asked.subscription,
                           asked.stream, fetch.bytes, static_cast<std::uint32_t>(fetch.purpose)});
  asked_[last_token_] = {asked, leader,
                         shard_.runtime.now + (is_sent ? kLongestFetch : Duration::zero())};
}

void Fetches::receive(const Caller& caller, const frame::Fetch& fetch) {
  const auto source = static_cast<stream::SourceId>(
      fetch.unit.is_subscription() ? stream::kDeadLetters : fetch.unit.part);
  const record::Fetch asked{{{fetch.offset, fetch.frame_position, fetch.frame_offset},
                             0,
                             fetch.bytes,
                             source,
                             static_cast<stream::Fetch::Purpose>(fetch.purpose)},
                            fetch.subscription,
                            fetch.stream,
                            caller,
                            fetch.token};
  if (!shard_.streaming.named.exists(fetch.subscription))
    return send({asked, {.exists = false}}, {});
  shard_.streaming.fetches.receive(asked);
}

void Fetches::send(const record::Fetched& fetched, Bytes tail) {
  agent_.switchboard.answer(
      fetched.asked.caller,
      frame::Fetched{fetched.asked.token, fetched.next, fetched.state.end, fetched.state.growths,
                     fetched.state.exists, fetched.is_damaged},
      tail);
}

const char* Fetches::receive(NodeId node, const frame::Fetched& fetched, Bytes tail) {
  const auto found = asked_.find(fetched.token);
  if (found == asked_.end() || found->second.leader != node) return nullptr;
  const record::Fetch asked = found->second.fetch;
  log::Reading reading{.next = fetched.next};
  if (fetched.is_damaged != 0) reading.damage = std::exchange(tail, {});
  frames_.clear();
  while (!tail.empty()) {
    log::Frame& each = frames_.emplace_back();
    if (log::read_frame(tail, fetched.next.position - tail.size(), each) !=
            log::Integrity::intact ||
        (node != agent_.self && check_messages(unit_of(asked).log().kind, each) != nullptr))
      return "it sent a log's frame that is damaged";
    tail.remove_prefix(each.size());
  }
  reading.frames = frames_;
  asked_.erase(found);
  shard_.streaming.named.take_reading(asked, reading,
                                      {fetched.end, fetched.growths, fetched.exists != 0});
  return nullptr;
}

void Fetches::note_stopped(stream::SubscriptionId id) {
  std::erase_if(asked_, [&](const auto& entry) { return entry.second.fetch.subscription == id; });
}

void Fetches::review() {
  for (auto next = asked_.begin(); next != asked_.end();) {
    const auto entry = next++;
    const Asked asked = entry->second;
    if (shard_.runtime.now < asked.deadline && agent_.switchboard.reaches(asked.leader) &&
        agent_.chart().leader_of(unit_of(asked.fetch)) == asked.leader)
      continue;
    asked_.erase(entry);
    shard_.streaming.named.take_reading(asked.fetch, {}, {.exists = false});
  }
}

}  // namespace switchyard::node
