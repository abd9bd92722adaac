#include "dataplane/streaming/named_tasks.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/streaming/named_fetches.h"
#include "dataplane/streaming/named_subscriptions.h"

namespace switchyard::command {
namespace {

constexpr Duration kWaitForReplicas = std::chrono::seconds(10);
constexpr std::size_t kDeadPageBytes = 16 * kMiB;
constexpr std::size_t kDeadReadBytes = 256 * kKiB;

template <typename T>
Progress end_with(Result<T>& result, std::type_identity_t<Result<T>> value) {
  result = std::move(value);
  return Progress::done;
}

// `change` gives the result, which is held back until the cursor that it leaves is on disk.
template <typename T, typename Change>
Task change_cursor(stream::SubscriptionId id, Result<T>& result, Change change) {
  return [id, &result, change, ticket = std::optional<log::Ticket>(), deadline = Instant()](
             Runtime& runtime, Commits& commits, Replication* const& replication,
             NamedSubscriptions& named) mutable {
    if (ticket && replication) {
      const std::optional<bool> is_stored = replication->has_stored_cursor(id, *ticket);
      if (is_stored == true) return Progress::done;
      if (is_stored && runtime.now < deadline) return Progress::waiting;
      return end_with(
          result, Error{"the subscription's replicas have not confirmed the change; try again"});
    }
    if (ticket && commits.has_passed(*ticket)) return Progress::done;
    if (!commits.is_well()) return end_with(result, Error{kDiskFault.detail});
    if (ticket) return Progress::waiting;
    NamedOwner* const owner = named.wake(id);
    if (owner == nullptr) return end_with(result, named.absence_of(id));
    result = change(*owner);
    owner->store();
    ticket = replication ? replication->last_cursor(id) : commits.request();
    deadline = runtime.now + kWaitForReplicas;
    return Progress::working;
  };
}

// Dead letters can be read only once they are committed and, in a cluster, replicated. A failing
// disk may never commit, so that ends the wait too.
Task after_commit(stream::SubscriptionId id, Task task) {
  return [id, task = std::move(task), ticket = std::optional<log::Ticket>(), end = std::uint64_t{0},
          deadline = Instant()](Runtime& runtime, Commits& commits, Replication* const& replication,
                                TaskContext& context) mutable {
    const log::Log* const letters = commits.storage.find(dead_letters_of(id));
    if (!ticket) {
      end = letters != nullptr ? letters->end().position : 0;
      deadline = runtime.now + kWaitForReplicas;
      ticket = commits.storage.request_commit();
      return Progress::working;
    }
    if (!commits.has_passed(*ticket) && commits.is_well()) return Progress::waiting;
    if (replication && letters != nullptr && letters->visible().position < end &&
        runtime.now < deadline)
      return Progress::waiting;
    return task(context);
  };
}

struct DeadPage {
  void take(const log::Reading& reading) {
    is_reading = false;
    is_over = reading.frames.empty();
    damage = reading.damage;
    next = reading.next;
    for (const log::Frame& frame : reading.frames) {
      Bytes body = frame.is_gap() ? Bytes() : frame.body;
      std::uint64_t number = frame.header.offset;
      for (stream::DeadLetterEntry letter; !is_over && letter.take_from(body); ++number) {
        if (number < from) continue;
        letters.push_back({number, stream::copy_of(letter.message), letter.attempts,
                           std::string(stream::name_of(letter.last))});
        bytes += letter.size();
        is_over = letters.size() >= limit || bytes >= kDeadPageBytes;
      }
    }
  }

  std::uint64_t from = 0;
  std::size_t limit = 0;
  std::optional<log::Point> next;
  std::vector<stream::DeadLetter> letters;
  std::size_t bytes = 0;
  std::string damage;
  bool is_reading = false;
  bool is_over = false;
};

}  // namespace

Task seek(stream::SubscriptionId id, std::span<const std::optional<std::uint64_t>> offsets,
          Result<>& result) {
  return change_cursor(id, result, [offsets](NamedOwner& owner) {
    owner.dispatcher.seek(offsets);
    return std::monostate();
  });
}

Task pull(stream::SubscriptionId id, std::size_t most, Duration wait,
          Result<std::optional<std::vector<stream::Pulled>>>& result) {
  using Items = std::optional<std::vector<stream::Pulled>>;
  return [id, most, wait, &result, pull = std::shared_ptr<Pull>()](
             Runtime& runtime, NamedSubscriptions& named) mutable {
    if (pull != nullptr && pull->state != Pull::State::waiting) {
      if (pull->state == Pull::State::orphaned) return end_with(result, named.absence_of(id));
      const bool is_refused = pull->state == Pull::State::refused;
      return end_with(result, is_refused ? Items() : Items(std::move(pull->items)));
    }
    if (!named.exists(id)) return end_with(result, named.absence_of(id));
    if (runtime.fabric.is_shutting_down()) return end_with(result, Error{"the broker is stopping"});
    if (pull != nullptr) return Progress::waiting;
    NamedOwner* const owner = named.wake(id);
    if (owner == nullptr) return end_with(result, named.absence_of(id));
    pull = std::make_shared<Pull>(Pull{most, runtime.now + wait});
    owner->pulls.add(pull);
    return Progress::working;
  };
}

Task acknowledge(stream::SubscriptionId id, std::span<const std::uint64_t> ack_ids,
                 Result<std::size_t>& result) {
  return change_cursor(id, result, [ack_ids](NamedOwner& owner) {
    std::size_t count = 0;
    for (const std::uint64_t ack_id : ack_ids)
      count +=
          owner.dispatcher.settle(stream::kPuller, {ack_id}, stream::Outcome::acknowledged) ? 1 : 0;
    return count;
  });
}

Task list_dead(stream::SubscriptionId id, std::uint64_t from, std::size_t limit,
               Result<std::vector<stream::DeadLetter>>& result) {
  return after_commit(id, [id, &result, page = std::make_shared<DeadPage>(DeadPage{from, limit})](
                              Commits& commits, NamedSubscriptions& named) {
    if (page->is_reading && named.exists(id)) return Progress::waiting;
    NamedOwner* const owner = named.wake(id);
    if (owner == nullptr) return end_with(result, named.absence_of(id));
    if (!page->damage.empty() && page->letters.empty())
      return end_with(result, Error{page->damage});
    log::Log* const log = owner->letters.log();
    if (log == nullptr || page->is_over) return end_with(result, std::move(page->letters));
    page->from = std::max(page->from, owner->dispatcher.redriven().offset);
    page->is_reading = true;
    commits.storage.read(*log, page->next.value_or(log->before(page->from)), kDeadReadBytes,
                         [page](const log::Reading& reading) { page->take(reading); });
    return Progress::working;
  });
}

Task redrive(stream::SubscriptionId id, Result<std::uint64_t>& result) {
  return after_commit(
      id, change_cursor(id, result, [](NamedOwner& owner) { return owner.letters.redrive(); }));
}

Task purge(stream::SubscriptionId id, Result<std::uint64_t>& result) {
  return after_commit(
      id, change_cursor(id, result, [](NamedOwner& owner) { return owner.letters.purge(); }));
}

}  // namespace switchyard::command
