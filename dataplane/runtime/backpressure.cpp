#include "dataplane/runtime/backpressure.h"

#include "dataplane/runtime/outbox.h"

namespace switchyard {

Backpressure::Backpressure(ShardIndex index, Stats& stats, Outbox& outbox)
    : index_(index), stats_(stats), outbox_(outbox) {
  set_handler(PublisherKind::internal, [this](Id<void> id, bool on) {
    if (std::uint32_t* const holds = internal_.find(id_cast<std::uint32_t>(id)))
      on ? ++*holds : --*holds;
  });
}

void Backpressure::hold(HeldPublishers& held, PublisherAddress publisher) {
  if (!publisher.id || !held.insert(publisher).second) return;
  stats_[Stat::holds].add();
  tell({publisher, true});
}

void Backpressure::release(HeldPublishers& held) {
  for (const PublisherAddress publisher : held) tell({publisher, false});
  held.clear();
}

void Backpressure::tell(const record::Hold& hold) {
  if (hold.publisher.shard == index_) return receive(hold);
  outbox_.send(hold.publisher.shard, hold);
}

void Backpressure::receive(const record::Hold& hold) {
  handlers_[static_cast<std::size_t>(hold.publisher.kind)](hold.publisher.id, hold.on);
}

PublisherAddress Backpressure::open() {
  return {id_cast<void>(Slab<std::uint32_t>::id_of(internal_.emplace(0U))), index_};
}

std::uint32_t& Backpressure::holds_of(PublisherAddress internal) {
  std::uint32_t* const holds = internal_.find(id_cast<std::uint32_t>(internal.id));
  SWITCHYARD_ASSERT(internal.kind == PublisherKind::internal && holds != nullptr);
  return *holds;
}

}  // namespace switchyard
