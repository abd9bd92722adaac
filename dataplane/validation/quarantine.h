// Keeps on disk the messages that the catalog rejected and whose publishers cannot be told so,
// until an operator releases or discards them. One shard's thread only.
//
// Entries lie in batches of about 1 MiB. Each batch is a log, named by the id of its first entry
// and the shard that wrote it. Only its last segment counts. To remove some entries, the others are
// written as a new segment. So a removal frees its room at once, and memory holds nothing for each
// entry.
#pragma once

#include <map>

#include "dataplane/catalog/directory.h"
#include "dataplane/durable/records.h"
#include "dataplane/log/storage.h"
#include "dataplane/mqtt/publish.h"
#include "dataplane/runtime/ack_token.h"
#include "dataplane/validation/fwd.h"

namespace switchyard {

class Quarantine {
 public:
  static constexpr std::size_t kBatchBytes = kMiB;  // A larger entry has a batch to itself.

  struct BatchLog {
    log::Log* log = nullptr;
    std::uint64_t bytes = 0;  // As counted against the quota.
  };

  // A start gives all earlier batches to the first shard.
  Quarantine(Runtime& runtime, Commits& commits, StateLog& state_log);

  // For a will, or what a view made. It acts as one more recipient of `token`. A message at QoS 0
  // is not kept.
  void keep(const catalog::Event& event, mqtt::Fault rejection, const mqtt::Publish& message,
            Bytes client_id, const AckToken& token);

  // Only appends the entry, or says why it cannot. The caller sees to the token.
  mqtt::Fault append(const catalog::Event& event, mqtt::Fault rejection, mqtt::Publish message,
                     Bytes client_id, const AckToken& token);

  const std::map<durable::Serial, BatchLog>& batches() const { return batches_; }
  // Later entries go to another batch.
  void close(durable::Serial batch);
  // Leaves a closed batch with these `count` entries, or removes it if there are none.
  void rewrite(durable::Serial batch, Bytes entries, std::uint32_t count);

 private:
  durable::Serial next_id() const;
  void recount(BatchLog& batch);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  log::Storage& storage_;
  std::map<durable::Serial, BatchLog> batches_;
  durable::Serial growing_ = 0;  // The batch that takes new entries, or 0.
};

}  // namespace switchyard
