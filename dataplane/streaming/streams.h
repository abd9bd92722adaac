// The publisher's side of streams: finds each message's key and partition, and sends it to the
// shard that has that partition. One shard's thread only.
//
// Each stream makes its own copy of a message. So a large message that very many streams take is
// spread over several turns. Meanwhile later messages queue behind it, and their publishers are
// held.
#pragma once

#include <deque>
#include <unordered_map>

#include "dataplane/message/run.h"
#include "dataplane/routing/publisher.h"
#include "dataplane/stream/directory.h"
#include "dataplane/streaming/fwd.h"
#include "dataplane/streaming/replication.h"
#include "matcher/matcher.h"

namespace switchyard {

class Streams {
 public:
  Streams(Runtime& runtime, Commits& commits, Receipts& receipts, Replication* const& replication,
          Partitions& partitions)
      : runtime_(runtime), commits_(commits), receipts_(receipts), replication_(replication),
        partitions_(partitions) {}

  const stream::Directory& directory() const { return *directory_; }
  // Every shard must have its partitions already. The first shard also changes the trie.
  void install(std::shared_ptr<const stream::Directory> directory);
  // Until the next `install`, the stream's messages wait here, and their publishers are held.
  void fence(stream::StreamId id);

  // The router's sink. The routes are all of streams, and sorted.
  void take(const Run& run, Routes routes, const Publisher& publisher, const AckToken& token);
  bool is_idle() const { return queued_.empty(); }
  std::size_t advance() {
    bytes_this_turn_ = 0;
    return is_idle() ? 0 : serve();
  }

 private:
  // What a key or a partition may depend on. It is empty for the broker's own messages.
  struct Producer {
    const access::User* user = nullptr;
    Bytes client_id;
    std::optional<bool> keeps_to_one_partition;
  };
  struct LiveStream {
    const stream::Stream* stream = nullptr;
    std::uint32_t turn = 0;  // For `round_robin`.
    bool is_fenced = false;
  };
  // Consecutive messages for one partition: `choice`, modulo their number.
  struct PartitionRun {
    Run run;
    Bytes key;
    std::uint32_t choice = 0;
    AckToken token;
  };
  // A run that waits. It has all that a key may need, since its publisher may leave.
  struct Deferred {
    Buffer packets;
    Run run;
    AckToken token;
    std::vector<stream::StreamId> streams;
    std::optional<access::User> user;
    std::string client_id;
    std::optional<bool> keeps_to_one_partition;
  };

  // The token expects a result from each stream already.
  void append(const Run& run, stream::StreamId id, const Producer& producer, const AckToken& token);
  Deferred defer(const Run& run, std::vector<stream::StreamId> streams, const Producer& producer,
                 const AckToken& token) const;
  // To the last of its streams.
  void append_deferred(Deferred& deferred);
  std::size_t serve();
  void split(LiveStream& live, const Run& run, const Producer& producer, const AckToken& token);
  Bytes key_of(const stream::Stream& stream, const mqtt::Publish& fields, const Producer& producer);
  static bool takes_turns(const stream::Stream& stream, const Producer& producer);
  std::uint32_t choose(LiveStream& live, const Producer& producer);
  void send(const LiveStream& live, const PartitionRun& part);

  Runtime& runtime_;
  Commits& commits_;
  Receipts& receipts_;
  Replication* const& replication_;
  Partitions& partitions_;
  std::shared_ptr<const stream::Directory> directory_ = std::make_shared<stream::Directory>();
  std::unordered_map<stream::StreamId, LiveStream> live_;
  std::vector<stream::StreamId> fenced_;
  std::deque<Deferred> behind_fence_;
  HeldPublishers held_by_fence_;
  std::deque<Deferred> queued_;  // For a later turn.
  HeldPublishers held_by_queue_;
  std::size_t bytes_this_turn_ = 0;
  std::string key_;
  std::string last_key_;
};

}  // namespace switchyard
