#include "dataplane/shard/inbox.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

using record::take;

// Gives a duty a record and its tail.
template <typename Record, typename Duty, typename... More>
void pass(Duty& duty, Bytes bytes, More... more) {
  const auto record = take<Record>(bytes);
  duty.receive(record, bytes, more...);
}

}  // namespace

Inbox::Inbox(Shard& shard) : shard_(shard) {
  for (const LaneKind kind : {LaneKind::commands, LaneKind::messages}) {
    for (ShardIndex from = 0; from < shard.fabric.shards(); ++from) {
      sources_.push_back({&shard.fabric.lane(kind, from, shard.index), from});
    }
  }
}

std::size_t Inbox::drain() {
  std::size_t work = 0;
  for (const Source source : sources_) {
    work += source.lane->drain([&](Bytes bytes) { dispatch(source.shard, bytes); });
  }
  return work;
}

bool Inbox::has_records() const {
  return std::any_of(sources_.begin(), sources_.end(),
                     [](Source source) { return source.lane->has_records(); });
}

void Inbox::dispatch(ShardIndex from, Bytes bytes) {
  using record::Kind;
  switch (take<Kind>(bytes)) {
    case Kind::publish: return receive_publish(bytes);
    case Kind::result: return shard_.acks.receive(take<record::AckResult>(bytes));
    case Kind::hold: return shard_.backpressure.receive(take<record::Hold>(bytes));
    case Kind::barrier: return shard_.barriers.receive(from, take<record::Barrier>(bytes));
    case Kind::group_state: return shard_.groups.receive(take<record::GroupState>(bytes));
    case Kind::scan_request: return shard_.retained.defer_scan(bytes);
    case Kind::handover: return pass<record::Handover>(shard_.connections, bytes);
    case Kind::append: return pass<record::Append>(shard_.partitions, bytes);
    case Kind::trim: return shard_.partitions.receive(take<record::Trim>(bytes));
    case Kind::retain: return pass<record::Retain>(shard_.retained, bytes);
    case Kind::group_delivery: return pass<record::GroupDelivery>(shard_.groups, bytes);
    case Kind::group_search: return pass<record::GroupSearch>(shard_.group_search, bytes);
    case Kind::group_return: return pass<record::GroupReturn>(shard_.groups, bytes);
    case Kind::membership: return pass<record::Membership>(shard_.groups, bytes);
    case Kind::retained_value: return pass<record::RetainedValue>(shard_.walks, bytes);
    case Kind::fetch: return shard_.fetches.receive(take<record::Fetch>(bytes));
    case Kind::fetched: return pass<record::Fetched>(shard_.named, bytes);
    case Kind::join: return shard_.named.receive(take<record::Join>(bytes));
    case Kind::leave: return shard_.named.receive(take<record::Leave>(bytes));
    case Kind::settle: return shard_.named.receive(take<record::Settle>(bytes));
    case Kind::standing: return shard_.consumers.receive(take<record::Standing>(bytes));
    case Kind::lease: return pass<record::Lease>(shard_.consumers, bytes);
    case Kind::source: return pass<record::Source>(shard_.views, bytes);
    case Kind::derived: return pass<record::Derived>(shard_.references, bytes, from);
    case Kind::fenced: return shard_.views.fences.receive(take<record::Fenced>(bytes).passed);
    case Kind::taken: return shard_.view_queue.output.receive(take<record::Taken>(bytes));
    case Kind::lookup: return pass<record::Lookup>(shard_.view_queue.lookups, bytes, from);
    case Kind::looked_up: return pass<record::LookedUp>(shard_.view_queue.lookups, bytes);
    case Kind::peers: return shard_.peers->receive(bytes);
    case Kind::scan_reply: return pass<record::ScanReply>(shard_.walks, bytes, from);
  }
}

void Inbox::receive_publish(Bytes bytes) {
  const auto publish = take<record::Publish>(bytes);
  routes_.resize(publish.routes);
  for (matcher::Value& route : routes_) route = take<matcher::Value>(bytes);
  shard_.serial = publish.serial;
  shard_.fanout.deliver({bytes, publish.count, publish.version}, routes_, publish.token);
  shard_.sender.flush_if_urgent();
}

}  // namespace switchyard
