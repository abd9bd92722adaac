#include "dataplane/shard/drop_reports.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

void DropReports::send(AckToken token, const char* why) {
  const decltype(last_) present{shard_.turn, token.aggregator_shard, token.ack};
  if (std::exchange(last_, present) == present) return;
  token.weight = 0;
  shard_.acks.report(token, {mqtt::Reason::success, why});
}

}  // namespace switchyard
