// The partitions that this shard has: appends to their logs, updates their gauges, and applies
// their retention. One shard's thread only.
#pragma once

#include <set>
#include <unordered_map>

#include "dataplane/log/log.h"
#include "dataplane/stream/directory.h"
#include "dataplane/streaming/fwd.h"
#include "dataplane/streaming/replication.h"

namespace switchyard {

inline log::Name log_of(stream::StreamId id, std::uint32_t partition) {
  return {id, partition, log::Kind::partition};
}

class Partitions {
 public:
  Partitions(Runtime& runtime, Commits& commits, Receipts& receipts,
             Replication* const& replication)
      : runtime_(runtime), commits_(commits), receipts_(receipts), replication_(replication) {}

  // Opens the logs of new partitions, and drops those of streams that have gone.
  void install(std::shared_ptr<const stream::Directory> directory);

  void append(const record::Append& append, Bytes key, Bytes packets);
  void receive(const record::Append& record, Bytes tail) {
    append(record, tail.substr(0, record.entry.key_size), tail.substr(record.entry.key_size));
  }
  void receive(record::Trim trim);

  void note_grown(std::span<const log::Name> logs);
  // In a cluster, for a partition that another node leads.
  void show_foreign(stream::StreamId id, std::uint32_t partition,
                    std::span<const std::uint64_t> figures);
  // Whether the stream's namespace is at its limit. If so, the token has had its result.
  bool refuses_for_quota(const record::Append& append);
  // Once a second. It visits only the streams that have grown, or have something due.
  void apply_retention();

 private:
  struct Partition {
    log::Log* log = nullptr;  // Null if another shard has it.
    std::uint64_t last_segment = UINT64_MAX;
    WallTime segment_began;
  };
  struct OpenStream {
    std::shared_ptr<const stream::Stream> stream;
    stream::Space space;
    std::vector<Partition> partitions;
    WallTime review_due = WallTime::max();  // Of its retention.
  };

  // Null if the stream has been deleted.
  OpenStream* find(stream::StreamId id);
  bool is_in_charge(const OpenStream& opened, std::uint32_t partition) const;
  void open(OpenStream& opened);
  void close(stream::StreamId id);
  void set_review(OpenStream& opened, WallTime due);
  WallTime next_review_of(const OpenStream& opened) const;
  void show(OpenStream& opened, std::uint32_t partition);
  void trim_by_age(OpenStream& opened, std::uint32_t partition);
  void trim_by_size(OpenStream& opened);

  Runtime& runtime_;
  Commits& commits_;
  Receipts& receipts_;
  Replication* const& replication_;
  std::unordered_map<stream::StreamId, OpenStream> streams_;
  OpenStream* last_ = nullptr;  // What `find` gave last.
  std::shared_ptr<const stream::Directory> directory_;
  std::set<std::pair<WallTime, stream::StreamId>> reviews_;
};

}  // namespace switchyard
