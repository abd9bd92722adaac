#include "dataplane/runtime/barriers.h"

#include "dataplane/runtime/outbox.h"

namespace switchyard {

std::uint64_t Barriers::request() {
  if (shards_ == 1) return passed_;
  wanted_ = true;
  return passed_ + (answers_due_ == 0 ? 1 : 2);
}

void Barriers::receive(record::Barrier barrier, Bytes /*tail*/, ShardIndex from) {
  if (!barrier.is_answer) return asking_.push_back(from);
  if (--answers_due_ == 0) ++passed_;
}

std::size_t Barriers::advance() {
  std::size_t work = 0;
  if (wanted_ && answers_due_ == 0) {
    wanted_ = false;
    work = answers_due_ = shards_;
    for (ShardIndex to = 0; to < shards_; ++to) outbox_.send(to, record::Barrier{false});
  }
  if (answering_.empty() && !asking_.empty()) {
    answering_.swap(asking_);
    outbox_.mark_messages();
  }
  if (!answering_.empty() && outbox_.has_published_marked()) {
    for (const ShardIndex to : answering_) outbox_.send(to, record::Barrier{true});
    work += answering_.size();
    answering_.clear();
  }
  return work;
}

}  // namespace switchyard
