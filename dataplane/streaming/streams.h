// The publisher's side of streams: finds each message's key and partition, and sends it to the
// shard that has that. One shard's thread only.
#pragma once

#include <deque>
#include <unordered_map>

#include "dataplane/access/user.h"
#include "dataplane/message/run.h"
#include "dataplane/stream/directory.h"
#include "dataplane/streaming/fwd.h"
#include "dataplane/streaming/replication.h"

namespace switchyard {

class Streams {
 public:
  // What a key or a partition may depend on. It is empty for the broker's own messages.
  struct Producer {
    const access::User* user = nullptr;
    Bytes client_id;
    std::optional<bool> keeps_to_one_partition;
  };

  Streams(Runtime& runtime, Replication* const& replication, Partitions& partitions)
      : runtime_(runtime), replication_(replication), partitions_(partitions) {}

  const stream::Directory& directory() const { return *directory_; }
  // Every shard must have its partitions already. The first shard also changes the trie.
  void install(std::shared_ptr<const stream::Directory> directory);
  // Until the next `install`, the stream's messages wait here, and their publishers are held.
  void fence(stream::StreamId id);

  // The token expects its result already.
  void take(const Run& run, stream::StreamId id, const Producer& producer, const AckToken& token);

 private:
  struct Live {
    const stream::Stream* stream = nullptr;
    std::uint32_t turn = 0;  // For `round_robin`.
    bool is_fenced = false;
  };
  // Consecutive messages for one partition: `choice`, modulo their number.
  struct Stretch {
    Run run;
    Bytes key;
    std::uint32_t choice = 0;
    AckToken token;
  };
  struct Parked {
    stream::StreamId stream;
    Buffer packets;
    std::string key;
    Stretch stretch;
  };

  void change_routes(const stream::Stream* from, const stream::Stream* to);
  void split(Live& live, const Run& run, const Producer& producer, const AckToken& token);
  Bytes key_of(const stream::Stream& stream, const mqtt::Publish& fields, const Producer& producer);
  std::uint32_t choose(Live& live, const Producer& producer);
  void send(const Live& live, const Stretch& stretch);

  Runtime& runtime_;
  Replication* const& replication_;
  Partitions& partitions_;
  std::shared_ptr<const stream::Directory> directory_ = std::make_shared<stream::Directory>();
  std::unordered_map<stream::StreamId, Live> live_;
  std::vector<stream::StreamId> fenced_;
  std::deque<Parked> parked_;
  HeldPublishers held_;
  std::string key_;
  std::string last_key_;
};

}  // namespace switchyard
