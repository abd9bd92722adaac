// What the control plane may ask of a named subscription, as tasks for its owner. What they refer
// to must outlast them. `SubscriptionAdmin` says what each does.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/runtime/task.h"
#include "dataplane/stream/directory.h"
#include "dataplane/stream/reports.h"

namespace switchyard::command {

Task seek(stream::SubscriptionId id, std::span<const std::optional<std::uint64_t>> offsets,
          Result<>& result);
Task pull(stream::SubscriptionId id, std::size_t most, Duration wait,
          Result<std::optional<std::vector<stream::Pulled>>>& result);
Task acknowledge(stream::SubscriptionId id, std::span<const std::uint64_t> ack_ids,
                 Result<std::size_t>& result);
Task list_dead(stream::SubscriptionId id, std::uint64_t from, std::size_t limit,
               Result<std::vector<stream::DeadLetter>>& result);
Task redrive(stream::SubscriptionId id, Result<std::uint64_t>& result);
Task purge(stream::SubscriptionId id, Result<std::uint64_t>& result);

}  // namespace switchyard::command
