#include "dataplane/runtime/acks.h"

#include <utility>

#include "dataplane/runtime/outbox.h"

namespace switchyard {

AckCollector& Acks::collector_of(const AckToken& token) const {
  SWITCHYARD_ASSERT(token.home() == index_);
  if (token.is_aggregated()) return aggregators_;
  AckCollector* const collector = token.transaction != 0
                                      ? transactions_
                                      : publishers_[static_cast<std::size_t>(token.publisher.kind)];
  SWITCHYARD_ASSERT(collector != nullptr);
  return *collector;
}

void Acks::send(const record::AckResult& result) {
  const ShardIndex home = result.token.home();
  if (home == index_) return receive(result);
  outbox_.send(home, result);
}

// The report is a success that has a detail and no weight. It travels ahead of the result that this
// shard owes, so the aggregator is still open.
void Acks::send_drop(AckToken token, const char* why) {
  const decltype(last_drop_) present{turn_, token.aggregator_shard, token.ack};
  if (std::exchange(last_drop_, present) == present) return;
  token.weight = 0;
  send({token, {mqtt::Reason::success, why}});
}

}  // namespace switchyard
