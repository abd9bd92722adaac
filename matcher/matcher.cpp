#include "matcher/matcher.h"

#include <algorithm>
#include <utility>

#include "matcher/node.h"

namespace switchyard::matcher {
namespace {

// Behind each topic's copy: its '/', and a word of zeros.
constexpr std::size_t kTail = 1 + sizeof(Word);

const char* past_level(const char* text) {
  for (;; text += sizeof(Word)) {
    if (const Word slash = find_slash(load_word(text)))
      return text + std::countr_zero(slash) / 8 + 1;
  }
}

// Where `text` goes on after the levels that match `label`, or null when they do not.
// The zeros behind a topic match nothing in a label, so they stop the comparison.
const char* past_label(const char* text, std::string_view label) {
  const char* wanted = label.data();
  for (const char* const end = wanted + label.size(); wanted != end;) {
    const Word difference = load_word(wanted) ^ load_word(text);
    const auto left = static_cast<std::size_t>(end - wanted);
    if (difference == 0 && left > sizeof(Word)) {
      wanted += sizeof(Word);
      text += sizeof(Word);
      continue;
    }
    const auto same = static_cast<std::size_t>(std::countr_zero(difference)) / 8;
    if (same >= left) return text + left;
    if (wanted[same] != Key::kAnyText || text[same] == '\0') return nullptr;
    wanted += same + 2;
    text = past_level(text + same);
  }
  return text;
}

// It passes each slot once at most, whatever the writer does meanwhile.
template <typename Found>
void for_each_tagged(Table table, std::size_t start, Word tag, Found found) {
  for (std::size_t at = start; at <= start + table.mask(); ++at) {
    const Word slot = table.slots()[at & table.mask()].get();
    if (slot == Table::kEmpty) return;
    if (tag_in(slot) == tag) found(child_in(slot));
  }
}

// The same as starts_with, without a call for the usual lengths.
bool begins_with(std::string_view text, std::string_view start) {
  using Half = std::uint32_t;
  if (start.size() < sizeof(Half) || start.size() > text.size()) return text.starts_with(start);
  const auto same_at = [&](std::size_t at) {
    return std::memcmp(text.data() + at, start.data() + at, sizeof(Half)) == 0;
  };
  for (std::size_t at = 0; at + sizeof(Half) < start.size(); at += sizeof(Half)) {
    if (!same_at(at)) return false;
  }
  return same_at(start.size() - sizeof(Half));
}

// MQTT-4.7.2-1: no wildcard in the first level matches a topic that starts with '$'.
bool admits_wildcards(const Node& node, const char* text) {
  return node.label_size != 0 || *text != '$';
}

// The whole levels, each with its '/', that every topic begins with.
std::string_view shared_levels(std::span<const std::string_view> topics) {
  const auto whole_levels = [](std::string_view text) {
    return text.substr(0, text.rfind('/') + 1);
  };
  std::string_view shared = whole_levels(topics[0]);
  for (const std::string_view topic : topics) {
    while (!begins_with(topic, shared)) shared = whole_levels(shared.substr(0, shared.size() - 1));
  }
  return shared;
}

// For short texts this is several times faster than a call to memcpy.
void copy_text(char* to, std::string_view text) {
  constexpr std::size_t kBlock = 16;
  if (text.size() < kBlock) {
    std::copy(text.begin(), text.end(), to);
    return;
  }
  const std::size_t last = text.size() - kBlock;
  for (std::size_t at = 0; at < last; at += kBlock) std::memcpy(to + at, text.data() + at, kBlock);
  std::memcpy(to + last, text.data() + last, kBlock);
}

}  // namespace

// Each pass prefetches what the next one reads, and is long enough for it to arrive.
void Matcher::match(std::span<const std::string_view> topics) {
  trie_.reclaimer_.enter(reader_);
  start(topics);
  while (probes_.size != 0 || next_visits_.size != 0) {
    probe_tables();
    visit_nodes();
  }
  trie_.reclaimer_.leave(reader_);
  group_by_topic(topics.size());
}

inline void Matcher::collect(Word values, std::uint32_t topic) {
  if (is_value(values)) {
    hits_.push({value_in(values), topic});
  } else if (values != 0) {
    collect_table(values, topic);
  }
}

void Matcher::collect_table(Word table, std::uint32_t topic) {
  for (const SharedWord& slot : Table(table).slots()) {
    if (const Word word = slot.get(); is_value(word)) hits_.push({value_in(word), topic});
  }
}

// Lists the children that the level at `text` could lead to. The lists have room for one each.
[[gnu::always_inline]] inline void Matcher::branch(const Node& node, const char* text,
                                                   Cursor cursor, bool wildcards_apply,
                                                   Pass& pass) {
  if (const Word any = node.any.get(); any != 0 && wildcards_apply) {
    __builtin_prefetch(child_in(any));
    *pass.visit++ = {child_in(any), cursor};
  }
  if (const Table table(node.children.get()); table) {
    const std::uint64_t hash = hash_level(text, pass.seed);
    const SharedWord* const bucket = &table.slots()[table.start_of(hash)];
    __builtin_prefetch(bucket);
    *pass.probe++ = {bucket, tag_of(hash, kLiteralMark), table.word(), cursor};
    if (table.has_annex() && wildcards_apply) [[unlikely]]
      probe_prefixes(table.word(), cursor);
  }
}

// The levels that all of the topics begin with are walked once for all. They part at the nodes
// where that is not enough, and need copying only if there are any.
void Matcher::start(std::span<const std::string_view> topics) {
  hits_.size = 0;
  if (topics.empty()) return;
  const std::string_view shared = shared_levels(topics);
  if (text_.size() < shared.size() + kTail) text_.resize(shared.size() + kTail);
  std::fill_n(std::copy(shared.begin(), shared.end(), text_.data()), kTail, '\0');

  partings_.size = 0;
  together_.size = 0;
  together_.push({trie_.root_, {}});
  for (std::size_t next = 0; next < together_.size; ++next)
    visit_together(together_.items[next], topics.size());
  if (partings_.size == 0) return;

  std::size_t total = 0;
  for (const std::string_view topic : topics) total += topic.size() + kTail;
  if (text_.size() < total) text_.resize(total);
  char* const base = text_.data();
  const std::span<const Visit> partings = partings_.all();
  Visit* visit = next_visits_.room_for(topics.size() * partings.size());
  for (Cursor cursor{0, 0}; cursor.topic < topics.size(); ++cursor.topic) {
    const std::string_view topic = topics[cursor.topic];
    char* const text = base + cursor.at;
    copy_text(text, topic);
    text[topic.size()] = '/';
    std::memset(text + topic.size() + 1, 0, sizeof(Word));
    for (const Visit& parting : partings)
      *visit++ = {parting.node, {cursor.topic, cursor.at + parting.cursor.at}};
    cursor.at += static_cast<std::uint32_t>(topic.size() + kTail);
  }
  next_visits_.end_at(visit);
}

void Matcher::visit_together(Visit visit, std::size_t topics) {
  const Node& node = *visit.node;
  const char* const text = past_label(text_.data() + visit.cursor.at, node.label());
  const Table table(node.children.get());
  const Word any = node.any.get();
  // Every topic has a further level, so `exact` does not apply, and at a leaf that level is of no
  // account.
  const bool is_settled =
      text != nullptr && (*text != '\0' || (!table && any == 0 && &node != trie_.root_));
  if (!is_settled || table.has_annex()) return partings_.push(visit);

  const bool wildcards_apply = admits_wildcards(node, text);
  if (const Word below = node.below.get(); below != 0 && wildcards_apply) {
    for (std::uint32_t topic = 0; topic < topics; ++topic) collect(below, topic);
  }
  const Cursor cursor{0, static_cast<std::uint32_t>(text - text_.data())};
  if (any != 0 && wildcards_apply) together_.push({child_in(any), cursor});
  if (!table) return;
  const std::uint64_t hash = hash_level(text, trie_.seed_);
  for_each_tagged(table, table.start_of(hash), tag_of(hash, kLiteralMark), [&](const Node* child) {
    together_.push({child, cursor});
  });
}

void Matcher::visit_nodes() {
  std::swap(visits_, next_visits_);
  next_visits_.size = 0;
  const char* const base = text_.data();
  Pass pass{next_visits_.room_for(visits_.size), probes_.room_for(visits_.size), trie_.seed_};
  for (const Visit& visit : visits_.all()) {
    const Node& node = *visit.node;
    const char* const text = past_label(base + visit.cursor.at, node.label());
    if (text == nullptr) continue;
    const Cursor cursor{visit.cursor.topic, static_cast<std::uint32_t>(text - base)};
    const bool wildcards_apply = admits_wildcards(node, text);
    if (wildcards_apply) collect(node.below.get(), cursor.topic);
    if (*text == '\0') {
      collect(node.exact.get(), cursor.topic);
    } else {
      branch(node, text, cursor, wildcards_apply, pass);
    }
  }
  next_visits_.end_at(pass.visit);
  probes_.end_at(pass.probe);
}

// A matching tag is only a hint: the visit compares the child's whole label. Whether a probe finds
// anything cannot be predicted, so the usual case is settled without a branch.
void Matcher::probe_tables() {
  Visit* visit = next_visits_.room_for(probes_.size);
  for (const Probe& probe : probes_.all()) {
    Word found = 0;
    Word matches = 0;
    Word slot = 0;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < Table::kBucket; ++at) {
      slot = probe.bucket[at].get();
      const Word is_match = tag_in(slot) == probe.tag ? 1 : 0;
      found |= slot & -is_match;
      matches += is_match;
    }
    if (matches > 1 || slot != Table::kEmpty) [[unlikely]] {
      probe_further(probe);
      continue;
    }
    __builtin_prefetch(matches != 0 ? static_cast<const void*>(child_in(found)) : visit);
    *visit = {child_in(found), probe.cursor};
    visit += matches;
  }
  next_visits_.end_at(visit);
  probes_.size = 0;
  for (const Visit& each : rare_visits_.all()) next_visits_.push(each);
  rare_visits_.size = 0;
}

void Matcher::probe_further(const Probe& probe) {
  const Table table(probe.table);
  for_each_tagged(table, static_cast<std::size_t>(probe.bucket - table.slots().data()), probe.tag,
                  [&](const Node* child) {
                    __builtin_prefetch(child);
                    rare_visits_.push({child, probe.cursor});
                  });
}

void Matcher::probe_prefixes(Word children, Cursor cursor) {
  const Table table(children);
  auto* const lengths = reinterpret_cast<PrefixLengths*>(table.annex());
  if (lengths == nullptr) return;
  const char* const text = text_.data() + cursor.at;
  const auto level_size = static_cast<std::size_t>(past_level(text) - text) - 1;
  for (const PrefixLengths::Entry& entry : lengths->entries()) {
    if (entry.length > level_size) continue;
    const std::string_view prefix(text, entry.length);
    const std::uint64_t hash = hash_prefix(prefix, trie_.seed_);
    for_each_tagged(table, table.start_of(hash), tag_of(hash, kPrefixMark), [&](const Node* child) {
      // A prefix of another length could match too, and would then be visited twice.
      if (child->label().find(Key::kAnyText) == prefix.size()) rare_visits_.push({child, cursor});
    });
  }
}

// A counting sort. Counts go two places up, so that filling leaves each topic's start in place.
void Matcher::group_by_topic(std::size_t topics) {
  const std::span<const Hit> hits = hits_.all();
  starts_.assign(topics + 2, 0);
  if (values_.size() < hits.size()) values_.resize(hits_.items.size());
  std::uint32_t* const starts = starts_.data();
  for (const Hit& hit : hits) ++starts[hit.topic + 2];
  std::uint32_t sum = 0;
  for (std::size_t at = 2; at < topics + 2; ++at) starts[at] = sum += starts[at];
  for (const Hit& hit : hits) values_[starts[hit.topic + 1]++] = hit.value;
}

}  // namespace switchyard::matcher
