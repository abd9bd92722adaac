#include "dataplane/shard/named_orders.h"

#include "dataplane/shard/shard.h"

namespace switchyard::order {
namespace {

constexpr std::size_t kDeadPageBytes = 16 * kMiB;
constexpr std::size_t kDeadReadBytes = 256 * kKiB;

template <typename T>
Progress end_with(Result<T>& result, Result<T> value) {
  result = std::move(value);
  return Progress::done;
}

// `change` gives the result, which is held back until the place that it leaves is on disk.
template <typename T, typename Change>
Errand change_place(stream::SubscriptionId id, Result<T>& result, Change change) {
  return [id, &result, change, ticket = std::optional<log::Ticket>()](Shard& shard) mutable {
    if (ticket && shard.commits.has_passed(*ticket)) return Progress::done;
    if (!shard.commits.is_well()) return end_with<T>(result, Error{kDiskFault.detail});
    if (ticket) return Progress::waiting;
    NamedOwner* const owner = shard.named.wake(id);
    if (owner == nullptr) return end_with<T>(result, shard.named.absence_of(id));
    result = change(*owner);
    owner->store();
    ticket = shard.commits.request();
    return Progress::working;
  };
}

// Dead letters can be read only once they are committed, which a disk in trouble may never do.
Errand after_commit(Errand errand) {
  return [errand = std::move(errand), ticket = std::optional<log::Ticket>()](Shard& shard) mutable {
    if (!ticket) {
      ticket = shard.commits.storage.request_commit();
      return Progress::working;
    }
    if (!shard.commits.has_passed(*ticket) && shard.commits.is_well()) return Progress::waiting;
    return errand(shard);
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

Errand seek(stream::SubscriptionId id, std::span<const std::optional<std::uint64_t>> offsets,
            Result<>& result) {
  return change_place(id, result, [offsets](NamedOwner& owner) {
    owner.dispatcher.seek(offsets);
    return std::monostate();
  });
}

Errand pull(stream::SubscriptionId id, std::size_t most, Duration wait,
            Result<std::optional<std::vector<stream::Pulled>>>& result) {
  using Items = std::optional<std::vector<stream::Pulled>>;
  return [id, most, wait, &result, pull = std::shared_ptr<Pull>()](Shard& shard) mutable {
    if (pull != nullptr && pull->state != Pull::State::waiting) {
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

Errand acknowledge(stream::SubscriptionId id, std::span<const std::uint64_t> ack_ids,
                   Result<std::size_t>& result) {
  return change_place(id, result, [ack_ids](NamedOwner& owner) {
    std::size_t count = 0;
    for (const std::uint64_t ack_id : ack_ids)
      count +=
          owner.dispatcher.settle(stream::kPuller, {ack_id}, stream::Outcome::acknowledged) ? 1 : 0;
    return count;
  });
}

Errand list_dead(stream::SubscriptionId id, std::uint64_t from, std::size_t limit,
                 Result<std::vector<stream::DeadLetter>>& result) {
  using Letters = std::vector<stream::DeadLetter>;
  return after_commit([id, &result,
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

Errand redrive(stream::SubscriptionId id, Result<std::uint64_t>& result) {
  return after_commit(
      change_place(id, result, [](NamedOwner& owner) { return owner.letters.redrive(); }));
}

}  // namespace switchyard::order
