#include "dataplane/retained/retained_store.h"

#include <algorithm>

#include "dataplane/message/run.h"

namespace switchyard {
namespace {

constexpr std::size_t kStepsAScan = 1024;
// With more topics in one last level, it is seldom the rarest part of a filter.
constexpr std::size_t kMostCandidates = 128;
constexpr std::size_t kStepsASweep = 4096;

constexpr Duration kRemovalLife = std::chrono::seconds(10);
constexpr std::size_t kMostRemovalBytes = 16 * kMiB;

// What a topic costs in the indexes.
std::size_t index_bytes(Bytes topic) { return 176 + topic.size(); }

}  // namespace

// Removals must not crowd out values. Past this, a broker that stands alone forgets a removal at
// once. A node of a cluster may not, so it takes no new topics.
std::size_t RetainedStore::most_removal_bytes() const {
  return is_in_cluster_ ? pool_.budget() / 8 : std::min(kMostRemovalBytes, pool_.budget() / 32);
}

bool RetainedStore::is_forgotten(const Entry& removal, Instant now) const {
  if (!is_in_cluster_) return now > removal.stamp.clock + kRemovalLife;
  return removal.stamp == Stamp{} || removal.stamp.clock < horizon_;
}

IndexTable::Entry* RetainedStore::slot_of(Bytes topic) const {
  return by_topic_.find(key_of(topic),
                        [&](std::uint32_t at) { return slab_.at(at).topic == topic; });
}

RetainedStore::Entry* RetainedStore::entry_of(Bytes topic) const {
  const IndexTable::Entry* const slot = slot_of(topic);
  return slot != nullptr ? &slab_.at(slot->value) : nullptr;
}

// Each pass reads what the one before it has asked for. A wrong entry of the same hash does no
// harm.
void RetainedStore::prefetch(std::span<const Bytes> topics) {
  prefetching_.clear();
  for (const Bytes topic : topics) by_topic_.prefetch(prefetching_.emplace_back(key_of(topic)));
  std::size_t known = 0;
  for (const std::uint32_t key : prefetching_) {
    if (const IndexTable::Entry* const slot = by_topic_.find(key)) {
      slab_.prefetch(prefetching_[known++] = slot->value);
      prefetch_line(&slab_.at(slot->value).is_reference);
    }
  }
  for (const std::uint32_t at : std::span(prefetching_).first(known)) {
    const Entry& entry = slab_.at(at);
    prefetch_line(entry.topic.data());
    if (entry.message) entry.message.prefetch();
  }
}

RetainedStore::Outcome RetainedStore::put(Bytes packet, const mqtt::Publish& fields,
                                          mqtt::Version version, Stamp stamp, Instant now,
                                          const Author& author, bool is_resync) {
  Entry* entry = entry_of(fields.topic);
  if (entry != nullptr && stamp <= entry->stamp &&
      (entry->stamp != Stamp{} || has_real(fields.topic)))
    return Outcome::unchanged;

  const std::size_t index_size = index_bytes(fields.topic);
  const bool removes = fields.payload.empty();
  const bool is_shared = is_in_cluster_ && !is_system_topic(fields.topic);
  const Outcome without_value = is_shared ? Outcome::restamped : Outcome::unchanged;
  if (removes && entry != nullptr && entry->is_reference) {
    entry->stamp = stamp;
    return without_value;
  }
  const Outcome outcome =
      removes && (entry == nullptr || !entry->message) ? without_value : Outcome::changed;
  if (removal_bytes_ + index_size > most_removal_bytes()) {
    if (removes && !is_shared) {
      if (entry != nullptr) erase(entries_.find(fields.topic));
      return outcome;
    }
    if (is_shared && entry == nullptr && !is_resync) return Outcome::too_many_removals;
  }
  if (!removes && !is_system_topic(fields.topic)) {
    // New topics stop an eighth of the memory sooner, so that known ones can still grow.
    const std::size_t footprint = Message::footprint_of(packet.size());
    const std::size_t old = entry != nullptr ? entry->message.footprint() : 0;
    const bool fits = old == 0 ? pool_.can_spare(footprint + index_size + pool_.budget() / 8)
                               : footprint <= old || pool_.can_spare(footprint - old);
    if (!fits) return Outcome::no_memory;
  }

  if (entry == nullptr) entry = &add(fields.topic);
  entry->stamp = stamp;
  entry->is_reference = false;
  entry->author = removes ? Author() : author;
  set(fields.topic, *entry, removes ? Message() : Message(pool_, packet, version, now));
  return outcome;
}

Message RetainedStore::put_reference(Bytes topic, Message message, Instant now) {
  Entry* const known = entry_of(topic);
  Entry& entry = known != nullptr ? *known : add(topic);
  Message old = entry.message;
  entry.is_reference = static_cast<bool>(message);
  set(topic, entry, std::move(message));
  if (!entry.message && is_forgotten(entry, now)) erase(entries_.find(topic));
  return old;
}

Message RetainedStore::find(Bytes topic) const {
  const Entry* const known = entry_of(topic);
  return known != nullptr ? known->message : Message();
}

Author RetainedStore::author_of(Bytes topic) const {
  const Entry* const known = entry_of(topic);
  return known != nullptr ? known->author : Author();
}

bool RetainedStore::has_real(Bytes topic) const {
  const Entry* const known = entry_of(topic);
  return known != nullptr && known->message && !known->is_reference;
}

RetainedStore::Entry& RetainedStore::add(Bytes topic) {
  if (Entry* const known = entry_of(topic)) return *known;
  Entry& entry = slab_.emplace(Entry{std::string(topic)});
  entries_.emplace(entry.topic, &entry);
  by_topic_.insert(key_of(topic), Slab<Entry>::id_of(entry).index);
  by_last_level_.add(topic, Slab<Entry>::id_of(entry).index);
  index_memory_.set(index_memory_.bytes() + index_bytes(topic));
  removal_bytes_ += index_bytes(topic);
  return entry;
}

bool RetainedStore::visit_some(std::string& from, const VisitValue& visit) const {
  auto at = entries_.lower_bound(from);
  for (bool wants_more = true; wants_more && at != entries_.end(); ++at) {
    const Entry& entry = *at->second;
    const Bytes topic = entry.topic;
    const bool has_value = entry.message && !entry.is_reference;
    wants_more = is_system_topic(topic) || (!has_value && entry.stamp == Stamp{}) ||
                 visit(topic, has_value ? entry.message : Message(), entry.stamp);
  }
  if (at != entries_.end()) from = at->first;
  return at == entries_.end();
}

bool RetainedStore::visit_branches(Bytes prefix, std::string& from, Instant now,
                                   const VisitBranch& visit) const {
  auto at = entries_.lower_bound(from);
  for (std::size_t steps = 0; at != entries_.end() && at->first.starts_with(prefix); ++steps) {
    const Entry& entry = *at++->second;
    const std::string& topic = entry.topic;
    if (steps == kStepsAScan / 4) {
      from = topic;
      return false;
    }
    if (!entry.message || entry.message.has_expired(now)) continue;
    const std::size_t end = std::min(topic.find('/', prefix.size()), topic.size());
    const Bytes level = Bytes(topic).substr(prefix.size(), end - prefix.size());
    if (end == topic.size()) {
      const bool is_dated = !entry.is_reference && entry.stamp != Stamp{};
      if (!visit(level, entry.message, is_dated ? std::optional(entry.stamp.clock) : std::nullopt))
        break;
    } else {
      if (!visit(level, {}, std::nullopt)) break;
      // The least byte that sorts after a slash.
      at = entries_.lower_bound(from.assign(topic, 0, end) += '\x01');
    }
  }
  return true;
}

void RetainedStore::set(Bytes topic, Entry& entry, Message message) {
  const int gained = (message ? 1 : 0) - (entry.message ? 1 : 0);
  if (!is_system_topic(topic)) size_ += gained;
  removal_bytes_ -= gained * index_bytes(topic);
  entry.message = std::move(message);
}

RetainedStore::Entries::iterator RetainedStore::erase(Entries::iterator place) {
  Entry& entry = *place->second;
  set(entry.topic, entry, {});
  removal_bytes_ -= index_bytes(entry.topic);
  index_memory_.set(index_memory_.bytes() - index_bytes(entry.topic));
  by_last_level_.remove(entry.topic, Slab<Entry>::id_of(entry).index);
  by_topic_.erase(*slot_of(entry.topic));
  const auto next = entries_.erase(place);
  slab_.erase(entry);
  return next;
}

// Leaves in `candidates_` the topics from `from` on that match, in their order. False if the key
// needs a walk instead.
bool RetainedStore::find_candidates(matcher::Key key, Bytes from, std::size_t& steps) const {
  const std::optional<Bytes> level = matcher::last_level_behind_wildcard(key);
  if (!level || !by_last_level_.find(*level, kMostCandidates, candidates_)) return false;
  steps += 1 + candidates_.size();
  const auto topic_of = [this](std::uint32_t at) { return Bytes(slab_.at(at).topic); };
  std::erase_if(candidates_, [&](std::uint32_t at) {
    return matcher::LevelOrder()(topic_of(at), from) || !matcher::matches(key, topic_of(at));
  });
  std::ranges::sort(candidates_, matcher::LevelOrder(), topic_of);
  return true;
}

void RetainedStore::scan(std::span<const matcher::Key> keys, ScanCursor& cursor,
                         std::size_t budget_bytes, Instant now,
                         const std::function<void(std::uint32_t, const Message&)>& found) const {
  std::size_t steps = 0;
  std::size_t bytes = 0;
  std::string target;
  // False when the budget is spent.
  const auto give = [&](const Entry& entry) {
    if (!entry.message || entry.message.has_expired(now)) return true;
    bytes += entry.message.footprint();
    if (bytes <= budget_bytes) {
      found(cursor.filter, entry.message);
      return true;
    }
    cursor.from = entry.topic;
    cursor.next_bytes = static_cast<std::uint32_t>(entry.message.footprint());
    return false;
  };
  for (; cursor.filter < keys.size() && steps < kStepsAScan; ++cursor.filter, cursor.from.clear()) {
    if (find_candidates(keys[cursor.filter], cursor.from, steps)) {
      if (!std::ranges::all_of(candidates_, [&](std::uint32_t at) { return give(slab_.at(at)); }))
        return;
      continue;
    }
    for (auto at = entries_.lower_bound(cursor.from); at != entries_.end();) {
      if (++steps > kStepsAScan) {
        cursor.from = at->first;
        return;
      }
      switch (matcher::examine(keys[cursor.filter], at->first, target)) {
        case matcher::Verdict::match:
          if (!give(*at->second)) return;
          [[fallthrough]];
        case matcher::Verdict::next: ++at; break;
        case matcher::Verdict::seek: at = entries_.lower_bound(target); break;
        case matcher::Verdict::done: at = entries_.end(); break;
      }
    }
  }
}

void RetainedStore::sweep(Instant now, const std::function<void(Bytes, bool)>& expired) {
  auto at = entries_.lower_bound(sweep_from_);
  for (std::size_t steps = 0; steps < kStepsASweep && at != entries_.end(); ++steps) {
    Entry& entry = *at->second;
    const bool gone = entry.message ? entry.message.has_expired(now) : is_forgotten(entry, now);
    if (gone && entry.message) {
      if (!entry.is_reference) set(at->first, entry, {});
      expired(at->first, entry.is_reference);
    }
    const bool is_needed = entry.is_reference || (is_in_cluster_ && !is_forgotten(entry, now));
    at = gone && !is_needed ? erase(at) : std::next(at);
  }
  sweep_from_ = at == entries_.end() ? Bytes() : at->first;
}

void RetainedStore::forget_before(Instant horizon) {
  horizon_ = horizon;
  if (!forget_from_ && removal_bytes_ > most_removal_bytes() / 16) forget_from_.emplace();
}

bool RetainedStore::forget_some() {
  if (!forget_from_) return false;
  auto at = entries_.lower_bound(*forget_from_);
  for (std::size_t steps = 0; steps < kStepsAScan && at != entries_.end(); ++steps)
    at = !at->second->message && at->second->stamp.clock < horizon_ ? erase(at) : std::next(at);
  forget_from_ = at != entries_.end() ? std::optional<std::string>(at->first) : std::nullopt;
  return true;
}

}  // namespace switchyard
