#include "dataplane/shard/holds.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

void Backpressure::hold(HeldPublishers& held, SessionAddress publisher) {
  if (!publisher.id || !held.insert(publisher).second) return;
  shard_.stats[Stat::holds].add();
  tell(publisher, true);
}

void Backpressure::release(HeldPublishers& held) {
  for (const SessionAddress publisher : held) tell(publisher, false);
  held.clear();
}

void Backpressure::tell(SessionAddress publisher, bool on) {
  const record::Hold hold{publisher.id, on};
  if (publisher.shard == shard_.index) return receive(hold);
  shard_.outbox.send(publisher.shard, hold);
}

void Backpressure::receive(record::Hold hold) {
  Session* const session = shard_.sessions.find(hold.publisher);
  if (session == nullptr) return;
  if (hold.on) {
    ++session->holds;
  } else if (--session->holds == 0) {
    shard_.ingress.resume(*session);
  }
}

}  // namespace switchyard
