#include "dataplane/shard/barriers.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

std::uint64_t Barriers::request() {
  if (shard_.fabric.shards() == 1) return passed_;
  wanted_ = true;
  return passed_ + (answers_due_ == 0 ? 1 : 2);
}

void Barriers::receive(ShardIndex from, record::Barrier barrier) {
  if (!barrier.is_answer) return asking_.push_back(from);
  if (--answers_due_ == 0) ++passed_;
}

std::size_t Barriers::advance() {
  std::size_t work = 0;
  if (wanted_ && answers_due_ == 0) {
    wanted_ = false;
    work = answers_due_ = shard_.fabric.shards();
    for (ShardIndex to = 0; to < shard_.fabric.shards(); ++to)
      shard_.outbox.send(to, record::Barrier{false});
  }
  if (answering_.empty() && !asking_.empty()) {
    answering_.swap(asking_);
    shard_.outbox.mark_messages();
  }
  if (!answering_.empty() && shard_.outbox.has_published_marked()) {
    for (const ShardIndex to : answering_) shard_.outbox.send(to, record::Barrier{true});
    work += answering_.size();
    answering_.clear();
  }
  return work;
}

}  // namespace switchyard
