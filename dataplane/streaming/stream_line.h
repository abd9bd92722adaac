// Spreads over several turns a large message that very many streams take, since each makes a copy.
// Meanwhile later messages for streams wait behind it, and their publishers are held. One shard's
// thread only.
#pragma once

#include <deque>
#include <optional>
#include <span>

#include "dataplane/base/buffer.h"
#include "dataplane/message/run.h"
#include "dataplane/routing/publisher.h"
#include "dataplane/runtime/ack_token.h"
#include "dataplane/stream/directory.h"
#include "dataplane/streaming/fwd.h"
#include "matcher/matcher.h"

namespace switchyard {

class StreamLine {
 public:
  StreamLine(Runtime& runtime, Commits& commits, Receipts& receipts, Streams& streams)
      : runtime_(runtime), commits_(commits), receipts_(receipts), streams_(streams) {}

  // The routes are all of streams, and sorted.
  void take(const Run& run, Routes routes, const Publisher& publisher, const AckToken& token);

  bool is_idle() const { return waiting_.empty(); }
  std::size_t advance() {
    bytes_this_turn_ = 0;
    return is_idle() ? 0 : serve();
  }

 private:
  // It has all that a key may need, since its publisher may leave.
  struct Waiting {
    Buffer packets;
    Run run;
    AckToken token;
    std::vector<stream::StreamId> streams;
    std::optional<access::User> user;
    std::string client_id;
    std::optional<bool> keeps_to_one_partition;
  };

  std::size_t serve();

  Runtime& runtime_;
  Commits& commits_;
  Receipts& receipts_;
  Streams& streams_;
  std::deque<Waiting> waiting_;
  std::size_t bytes_this_turn_ = 0;
  HeldPublishers held_;
};

}  // namespace switchyard
