#include "dataplane/node/arrivals.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

void Arrivals::welcome(const Greeting& guest, const Caller& caller) {
  Source& source = sources_[source_of(guest)];
  if (source.publisher == nullptr) source.publisher = &shard_.sessions.open_own();
  source.caller = caller;
  source.told = 0;
  if (std::exchange(source.incarnation, guest.incarnation) != guest.incarnation) {
    source.last = source.refused = 0;
    for (Awaited& each : source.awaited) each.number = 0;
  }
  make_due(source);
}

void Arrivals::make_due(Source& source) {
  if (!std::exchange(source.is_due, true)) due_.push_back(&source);
}

void Arrivals::receive(const Greeting& guest, Bytes whole) {
  using frame::Cross;
  const auto cross = frame::body_of<Cross>(whole);
  Source& source = sources_.find(source_of(guest))->second;
  if (cross.number <= source.last) return;
  source.last = cross.number;
  source.untold_bytes += whole.size();
  if (source.untold_bytes > Crossings::kWindowBytes / 8) make_due(source);
  shard_.stats[Stat::received_from_nodes].add(cross.count);

  const Bytes tail = frame::tail_of<Cross>(whole);
  const Run run{tail.substr(cross.name_size), cross.count, cross.version};
  AckToken token{.publisher = shard_.address_of(*source.publisher), .depth = cross.depth};
  Publisher& publisher = shard_.publisher;
  if (cross.flags == Cross::kIsLive && cross.depth == 0) [[likely]]
    return publisher.add_foreign(run, cross.serial, token, false);

  publisher.flush_foreign();
  Authors& authors = shard_.views.authors;
  const Author author = authors.from_bytes(
      (cross.flags & Cross::kIsForGroup) != 0 ? Bytes() : tail.substr(0, cross.name_size));
  const Authors::Scope scope(authors, author);
  if ((cross.flags & Cross::kWantsResult) != 0) {
    Awaited* const awaited = &source.awaited.emplace_back(Awaited{cross.number});
    token = shard_.aggregators.open_for(token, [awaited](mqtt::Fault fault) {
      *awaited = {awaited->number, true, static_cast<bool>(fault)};
    });
    make_due(source);
  }
  if ((cross.flags & Cross::kIsForGroup) != 0) {
    AckToken each = token;
    each.weight = run.count;
    shard_.acks.expect(each);
    shard_.outbox.forward(shard_.fabric.owner_of(tail.substr(0, cross.name_size)),
                          Owed{Purpose::for_group, each}, whole);
  }
  if ((cross.flags & Cross::kIsLive) != 0) {
    publisher.add_foreign(run, cross.serial, token, (cross.flags & Cross::kIsForViews) != 0);
    publisher.flush_foreign();
  }
  if ((cross.flags & Cross::kIsRetained) != 0)
    shard_.retained.keep_foreign(run, {cross.detail, cross.stamper}, token);
  shard_.acks.report(token, {});
}

void Arrivals::distribute(Bytes whole, const AckToken& token, NodeSet also_tried) {
  const auto cross = frame::body_of<frame::Cross>(whole);
  const Bytes tail = frame::tail_of<frame::Cross>(whole);
  shard_.groups.distribute_here({tail.substr(cross.name_size), cross.count, cross.version},
                                tail.substr(0, cross.name_size), token,
                                NodeSet(cross.detail) | also_tried);
}

// A refusal gets a frame of its own, so that the sender blames no other message for it. False
// while there is more to come.
bool Arrivals::report(Source& source) {
  if (source.publisher->holds != 0) return false;
  const auto tell = [&](std::uint64_t through) {
    if (through > source.told)
      agent_.switchboard.answer(source.caller,
                                frame::Settled{source.told = through, source.refused});
  };
  std::deque<Awaited>& awaited = source.awaited;
  for (; !awaited.empty() && awaited.front().is_done; awaited.pop_front()) {
    if (!awaited.front().is_refused || awaited.front().number == 0) continue;
    tell(awaited.front().number - 1);
    tell(source.refused = awaited.front().number);
  }
  tell(awaited.empty() ? source.last : std::max<std::uint64_t>(awaited.front().number, 1) - 1);
  source.untold_bytes = 0;
  return awaited.empty();
}

void Arrivals::tick() {
  for (auto& [number, source] : sources_) {
    if (source.told != source.last) make_due(source);
  }
}

void Arrivals::advance() {
  std::erase_if(due_, [&](Source* source) {
    source->is_due = !report(*source);
    return !source->is_due;
  });
}

}  // namespace switchyard::node
