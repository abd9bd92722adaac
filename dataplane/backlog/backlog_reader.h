// Reads a stretch of a backlog, with the messages that it refers to in payload logs. Those are read
// for one backlog at a time, and a large one is shared by all who read it at about the same time.
// One shard's thread only.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "dataplane/backlog/fwd.h"
#include "dataplane/durable/records.h"
#include "dataplane/log/reading.h"
#include "dataplane/message/message.h"
#include "dataplane/session/backlog.h"

namespace switchyard {

class BacklogReader {
 public:
  struct Item {
    Message message;  // None if it was not wanted, or a repair has cut it out.
    durable::record::Enqueue terms;
    durable::record::Payload payload;
    std::string more_ids;
    bool is_missing = false;  // It has yet to be read from its payload log.
  };
  struct Batch {
    // Whether it can be used. If not, the backlog stays where it is.
    bool is_whole() const { return !is_damaged && awaited_bytes == 0; }

    std::vector<Item> items;
    log::Point next;
    std::uint64_t cut_out = 0;  // By a repair, besides those items.
    bool is_damaged = false;
    std::size_t awaited_bytes = 0;  // The size of a message that there is no memory for.
  };
  struct Request {
    log::Point from;
    std::size_t size = 0;  // About how much. It gives at least one frame, if that is committed.
    std::uint64_t end = UINT64_MAX;
    bool is_for_groups_only = false;
  };
  using OnBatch = std::function<void(Batch&)>;

  BacklogReader(Runtime& runtime, Commits& commits, StateLog& state_log, PayloadLogs& payload_logs)
      : runtime_(runtime), commits_(commits), state_log_(state_log), payload_logs_(payload_logs) {}

  // `on_batch` is called later, even if the backlog has been closed by then.
  void read(const Backlog& backlog, const Request& request, OnBatch on_batch);
  bool has_memory_for(std::size_t message_size) const;

  std::size_t advance() { return line_.empty() || is_reading_ ? 0 : serve(); }
  // Forgets the large messages that no queue holds.
  void sweep();

 private:
  struct Waiting {
    Batch batch;
    OnBatch on_batch;
  };
  struct CachedPayload {
    durable::Serial log;
    std::uint64_t offset;
    Message message;
  };

  Batch take(const log::Reading& reading, const Request& request);
  std::size_t serve();
  bool fetch_missing(Batch& batch);
  void fill(Batch& batch, Item& wanted, const log::Reading& reading);
  void give(Item& item, Message message);
  const Message* recall(const durable::record::Payload& payload) const;
  void remember(const durable::record::Payload& payload, const Message& message);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  PayloadLogs& payload_logs_;
  std::deque<Waiting> line_;
  bool is_reading_ = false;  // For the first in line.
  std::deque<CachedPayload> recent_;
};

}  // namespace switchyard
