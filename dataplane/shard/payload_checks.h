// Checks a payload against its schema just before the message is published, so that a costly check
// can be done by another thread while only its publisher waits. One shard's thread only.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "dataplane/catalog/schema/schema.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/shard/connections.h"

namespace switchyard {

class Shard;

class PayloadChecks {
 public:
  // A check on the other thread, from when it is asked for until its message is published.
  struct Check {
    std::shared_ptr<const catalog::Schema> schema;
    std::function<Bytes()> payload;  // Where it is now.
    std::function<void()> on_done;
    std::optional<catalog::Validator::Outcome> outcome;
  };
  using Ticket = std::shared_ptr<Check>;  // To drop the last copy is to withdraw the check.

  struct ForgetOutcome {
    void operator()(catalog::Validator* validator) const { validator->forget(); }
  };
  // While it lasts, the catalog judges the payload at once. Null if the message must wait.
  using Readiness = std::unique_ptr<catalog::Validator, ForgetOutcome>;

  explicit PayloadChecks(Shard& shard) : shard_(shard) {}

  // For a task. After null, leave the payload in place, and ask again in a later turn.
  [[nodiscard]] Readiness prepare(Ticket& ticket, const mqtt::Publish& message);
  // For a client. After null, the packet must be the first that the connection holds. The
  // connection is resumed when the check is done.
  [[nodiscard]] Readiness prepare(Connection& connection, const mqtt::Publish& message);
  void forget(const Connection& connection) { of_clients_.erase(id_of(connection)); }

  // Gives the next check to the other thread, which has one of this shard's at a time.
  std::size_t advance() {
    const bool has_checked = std::exchange(steps_of_tasks_, 0) != 0;
    return is_busy_ || queue_.empty() ? (has_checked ? 1 : 0) : start_next();
  }

 private:
  Readiness check_or_queue(Ticket& ticket, const mqtt::Publish& message);
  std::size_t start_next();

  Shard& shard_;
  std::deque<std::weak_ptr<Check>> queue_;
  std::map<ConnectionId, Ticket> of_clients_;
  std::uint64_t steps_of_tasks_ = 0;  // In this turn.
  bool is_busy_ = false;
};

}  // namespace switchyard
