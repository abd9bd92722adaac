// The part of `LinkStore` that bounds its log, the time of a replay, and its memory.
#include "control/links/spool/store.h"

namespace switchyard::links {
namespace {

// More than what a record or a spooled message takes in the log besides its content.
constexpr std::uint64_t kItemOverhead = 64;

// Visits entries from `next` on while there is a budget. True once it is through.
template <typename Map, typename Write>
bool write_from(Map& map, std::optional<typename Map::key_type>& next, std::int64_t& budget,
                Write write) {
  if (!next) return true;
  auto entry = map.lower_bound(*next);
  for (; entry != map.end() && budget > 0; ++entry)
    budget -= static_cast<std::int64_t>(kItemOverhead + write(entry->first, entry->second));
  next = entry != map.end() ? std::optional(entry->first) : std::nullopt;
  return !next;
}

}  // namespace

// About the size of a checkpoint.
std::uint64_t LinkStore::state_bytes() const {
  std::uint64_t items = facts_.size() + values_.size();
  for (const auto& [endpoint, spool] : spools_) items += spool.chunks();
  return content_bytes_ + items * kItemOverhead;
}

// A copy that ends here may be followed by another. It is chosen below, for the next commit.
void LinkStore::advance_copies() {
  for (auto& [endpoint, spool] : spools_) {
    spool.copy_forward_if_fragmented();
    owes_review_ |= spool.advance_copy();
  }
}

void LinkStore::advance_checkpoint() {
  if (!checkpoint_ && end_ - replay_from_ > shared_.tuning.segment_bytes + 2 * state_bytes())
    checkpoint_ = Checkpoint{end_};
  if (!checkpoint_ || !write_some_state(*checkpoint_)) return;
  replay_from_ = checkpoint_->begins_at;
  checkpoint_.reset();
  owes_review_ = true;
}

// What changes meanwhile is written after the checkpoint's beginning anyway.
bool LinkStore::write_some_state(Checkpoint& checkpoint) {
  using Type = StoreRecord::Type;
  auto budget = static_cast<std::int64_t>(4 * shared_.tuning.chunk_bytes);
  const auto write_fact = [&](const FactKey& key, const std::string& value) {
    const auto& [endpoint, kind, name] = key;
    shared_.commit.add({Type::fact, endpoint, 0, 0, kind, name, value});
    return name.size() + value.size();
  };
  const auto write_value = [&](const std::string& topic, const StoredValue& stored) {
    shared_.commit.add({Type::value, 0, stored.number, 0, {}, topic, stored.record});
    return topic.size() + stored.record.size();
  };
  return write_from(facts_, checkpoint.next_fact, budget, write_fact) &&
         write_from(values_, checkpoint.next_topic, budget, write_value) &&
         write_from(spools_, checkpoint.next_spool, budget,
                    [](EndpointId, Spool& spool) { return spool.write_checkpoint(); });
}

// Finds how far the log can be trimmed. A chunk that holds back much more than is live is copied
// forward, so that a link that is down does not keep the others' old messages on disk.
void LinkStore::review_log() {
  const StoreTuning& tuning = shared_.tuning;
  if (!owes_review_ && end_ - reviewed_end_ + shared_.freed_bytes < 4 * tuning.chunk_bytes) return;
  owes_review_ = false;
  reviewed_end_ = end_;
  shared_.freed_bytes = 0;
  Spool::Oldest oldest{end_};
  Spool* holder = nullptr;
  std::uint64_t live = shared_.spooled_bytes + state_bytes();
  for (auto& [endpoint, spool] : spools_) {
    live += spool.stats().messages * kItemOverhead;
    if (const Spool::Oldest own = spool.oldest(); own.position < oldest.position) {
      oldest = own;
      holder = &spool;
    }
  }
  trim_to_ = std::min(replay_from_, oldest.position);
  if (holder != nullptr && !holder->is_copying() &&
      end_ - oldest.position > 2 * live + 4 * tuning.segment_bytes)
    holder->copy_forward(oldest.first);
}

void LinkStore::limit_memory() {
  if (shared_.loaded_bytes <= shared_.tuning.cache_bytes) return;
  shared_.loaded_bytes = 0;
  for (const auto& [endpoint, spool] : spools_) shared_.loaded_bytes += spool.loaded_bytes();
  if (shared_.loaded_bytes <= shared_.tuning.cache_bytes * 3 / 4) return;
  for (auto& [endpoint, spool] : spools_) spool.unload();
  shared_.loaded_bytes = 0;
}

}  // namespace switchyard::links
