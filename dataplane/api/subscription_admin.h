// What the control plane may ask of a named subscription's owner. Any thread but a shard's. Each
// call waits for the answer. An error means that the broker is stopping, that the disk is at fault,
// or that the subscription has just been deleted.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/stream/directory.h"
#include "dataplane/stream/reports.h"

namespace switchyard {

class Fabric;

class SubscriptionAdmin {
 public:
  explicit SubscriptionAdmin(Fabric& fabric) : fabric_(fabric) {}

  // Moves each partition that has an offset here. The new place is on disk on return.
  Result<> seek(stream::SubscriptionId id, std::span<const std::optional<std::uint64_t>> offsets);
  // This one returns at once. The owner's thread calls `done`, which must not block, as soon as it
  // has any, or with none after `wait`. Nothing when the subscription is exclusive and has another
  // consumer.
  using PullResult = Result<std::optional<std::vector<stream::Pulled>>>;
  void pull(stream::SubscriptionId id, std::size_t most, Duration wait,
            std::function<void(PullResult)> done);
  // How many of them were still awaited. That is on disk on return.
  Result<std::size_t> acknowledge(stream::SubscriptionId id,
                                  std::span<const std::uint64_t> ack_ids);
  // Oldest first, from the one numbered `from`. A page also ends at about 16 MiB.
  Result<std::vector<stream::DeadLetter>> dead(stream::SubscriptionId id, std::uint64_t from,
                                               std::size_t limit);
  // Delivers every dead letter again, and gives their number. That is on disk on return.
  Result<std::uint64_t> redrive(stream::SubscriptionId id);
  // The same, but deletes them.
  Result<std::uint64_t> purge(stream::SubscriptionId id);

 private:
  Fabric& fabric_;
};

}  // namespace switchyard
