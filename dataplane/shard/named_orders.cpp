#include "dataplane/shard/named_orders.h"

#include "dataplane/shard/shard.h"

namespace switchyard::command {
namespace {

constexpr Duration kWaitForReplicas = std::chrono::seconds(10);
constexpr std::size_t kDeadPageBytes = 16 * kMiB;
constexpr std::size_t kDeadReadBytes = 256 * kKiB;

template <typename T>
Progress end_with(Result<T>& result, Result<T> value) {
  result = std::move(value);
  return Progress::done;
}

// `change` gives the result, which is held back until the place that it leaves is on disk.
template <typename T, typename Change>
Task change_place(stream::SubscriptionId id, Result<T>& result, Change change) {
  return [id, &result, change, ticket = std::optional<log::Ticket>(),
          deadline = Instant()](Shard& shard) mutable {
    if (ticket && shard.peers) {
      const std::optional<bool> is_stored = shard.peers->has_stored_place(id, *ticket);
      if (is_stored == true) return Progress::done;
      if (is_stored && shard.now < deadline) return Progress::waiting;
      return end_with<T>(
          result, Error{"the subscription's replicas have not confirmed the change; try again"});
    }
    if (ticket && shard.commits.has_passed(*ticket)) return Progress::done;
    if (!shard.commits.is_well()) return end_with<T>(result, Error{kDiskFault.detail});
    if (ticket) return Progress::waiting;
    NamedOwner* const owner = shard.named.wake(id);
    if (owner == nullptr) return end_with<T>(result, shard.named.absence_of(id));
    result = change(*owner);
    owner->store();
    ticket = shard.peers ? shard.peers->last_place(id) : shard.commits.request();
    deadline = shard.now + kWaitForReplicas;
    return Progress::working;
  };
}

// Dead letters can be read only once they are committed, which a disk in trouble may never do, and
// in a cluster replicated.
Task after_commit(stream::SubscriptionId id, Task task) {
  return [id, task = std::move(task), ticket = std::optional<log::Ticket>(), end = std::uint64_t{0},
          deadline = Instant()](Shard& shard) mutable {
    const log::Log* const letters = shard.commits.storage.find(dead_letters_of(id));
    if (!ticket) {
      end = letters != nullptr ? letters->end().position : 0;
      deadline = shard.now + kWaitForReplicas;
      ticket = shard.commits.storage.request_commit();
      return Progress::working;
    }
    if (!shard.commits.has_passed(*ticket) && shard.commits.is_well()) return Progress::waiting;
    if (shard.peers && letters != nullptr && letters->visible().position < end &&
        shard.now < deadline)
      return Progress::waiting;
    return task(shard);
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
      for (stream::Letter letter; !is_over && letter.take_from(body); ++number) {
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
  return change_place(id, result, [offsets](NamedOwner& owner) {
    owner.dispatcher.seek(offsets);
    return std::monostate();
  });
}

Task pull(stream::SubscriptionId id, std::size_t most, Duration wait,
          Result<std::optional<std::vector<stream::Pulled>>>& result) {
  using Items = std::optional<std::vector<stream::Pulled>>;
  return [id, most, wait, &result, pull = std::shared_ptr<Pull>()](Shard& shard) mutable {
    if (pull != nullptr && pull->state != Pull::State::waiting) {
      if (pull->state == Pull::State::orphaned)
        return end_with<Items>(result, shard.named.absence_of(id));
      const bool is_refused = pull->state == Pull::State::refused;
      return end_with<Items>(result, is_refused ? Items() : Items(std::move(pull->items)));
    }
    if (!shard.named.exists(id)) return end_with<Items>(result, shard.named.absence_of(id));
    if (shard.fabric.is_shutting_down())
      return end_with<Items>(result, Error{"the broker is stopping"});
    if (pull != nullptr) return Progress::waiting;
    NamedOwner* const owner = shard.named.wake(id);
    if (owner == nullptr) return end_with<Items>(result, shard.named.absence_of(id));
    pull = std::make_shared<Pull>(Pull{most, shard.now + wait});
    owner->pulls.add(pull);
    return Progress::working;
  };
}

Task acknowledge(stream::SubscriptionId id, std::span<const std::uint64_t> ack_ids,
                 Result<std::size_t>& result) {
  return change_place(id, result, [ack_ids](NamedOwner& owner) {
    std::size_t count = 0;
    for (const std::uint64_t ack_id : ack_ids)
      count +=
          owner.dispatcher.settle(stream::kPuller, {ack_id}, stream::Outcome::acknowledged) ? 1 : 0;
    return count;
  });
}

Task list_dead(stream::SubscriptionId id, std::uint64_t from, std::size_t limit,
               Result<std::vector<stream::DeadLetter>>& result) {
  using Letters = std::vector<stream::DeadLetter>;
  return after_commit(id, [id, &result,
                           page = std::make_shared<DeadPage>(DeadPage{from, limit})](Shard& shard) {
    if (page->is_reading && shard.named.exists(id)) return Progress::waiting;
    NamedOwner* const owner = shard.named.wake(id);
    if (owner == nullptr) return end_with<Letters>(result, shard.named.absence_of(id));
    if (!page->damage.empty() && page->letters.empty())
      return end_with<Letters>(result, Error{page->damage});
    log::Log* const log = owner->letters.log();
    if (log == nullptr || page->is_over) return end_with<Letters>(result, std::move(page->letters));
    page->from = std::max(page->from, owner->dispatcher.redriven().offset);
    page->is_reading = true;
    shard.commits.storage.read(*log, page->next.value_or(log->before(page->from)), kDeadReadBytes,
                               [page](const log::Reading& reading) { page->take(reading); });
    return Progress::working;
  });
}

Task redrive(stream::SubscriptionId id, Result<std::uint64_t>& result) {
  return after_commit(
      id, change_place(id, result, [](NamedOwner& owner) { return owner.letters.redrive(); }));
}

Task purge(stream::SubscriptionId id, Result<std::uint64_t>& result) {
  return after_commit(
      id, change_place(id, result, [](NamedOwner& owner) { return owner.letters.purge(); }));
}

}  // namespace switchyard::command
