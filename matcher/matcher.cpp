#include "matcher/matcher.h"

#include <algorithm>
#include <utility>

#include "matcher/node.h"

namespace switchyard::matcher {
namespace {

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

void Matcher::start(std::span<const std::string_view> topics) {
  constexpr std::size_t kTail = 1 + sizeof(Word);
  std::size_t total = 0;
  for (const std::string_view topic : topics) total += topic.size() + kTail;
  if (text_.size() < total) text_.resize(total);
  starts_.assign(topics.size() + 2, 0);
  hits_.size = 0;

  Visit* const visits = next_visits_.room_for(topics.size());
  std::uint32_t at = 0;
  for (std::uint32_t index = 0; index < topics.size(); ++index) {
    const std::string_view topic = topics[index];
    char* const text = text_.data() + at;
    copy_text(text, topic);
    text[topic.size()] = '/';
    std::memset(text + topic.size() + 1, 0, sizeof(Word));
    visits[index] = {trie_.root_, {index, at}};
    at += static_cast<std::uint32_t>(topic.size() + kTail);
  }
  next_visits_.size = topics.size();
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

void Matcher::visit_nodes() {
  std::swap(visits_, next_visits_);
  next_visits_.size = 0;
  const char* const base = text_.data();
  const Node* const root = trie_.root_;
  const std::uint64_t seed = trie_.seed_;
  Probe* const first_probe = probes_.room_for(visits_.size);
  Probe* probe = first_probe;

  for (const Visit& visit : std::span(visits_.items.data(), visits_.size)) {
    const Node& node = *visit.node;
    const char* const text = past_label(base + visit.cursor.at, node.label());
    if (text == nullptr) continue;
    const Cursor cursor{visit.cursor.topic, static_cast<std::uint32_t>(text - base)};

    // MQTT-4.7.2-1: no wildcard in the first level matches a topic that starts with '$'.
    const bool wildcards_apply = &node != root || *text != '$';
    if (wildcards_apply) collect(node.below.get(), cursor.topic);
    if (*text == '\0') {
      collect(node.exact.get(), cursor.topic);
      continue;
    }
    if (const Word any = node.any.get(); any != 0 && wildcards_apply) {
      __builtin_prefetch(child_in(any));
      next_visits_.push({child_in(any), cursor});
    }
    if (const Table table(node.children.get()); table) {
      const std::uint64_t hash = hash_level(text, seed);
      __builtin_prefetch(&table.slots()[hash & table.mask()]);
      *probe++ = {table.word(), hash, cursor};
      if (table.has_annex() && wildcards_apply) probe_prefixes(table.word(), cursor);
    }
  }
  probes_.size = static_cast<std::size_t>(probe - first_probe);
}

// A matching tag is only a hint: the visit compares the child's whole label.
void Matcher::probe_tables() {
  for (const Probe& probe : std::span(probes_.items.data(), probes_.size)) {
    const Table table(probe.table);
    const SharedWord* const slots = table.slots().data();
    const std::size_t mask = table.mask();
    const Word tag = tag_of(probe.hash, kLiteralMark);
    for (std::size_t at = probe.hash, last = at + mask; at != last; ++at) {
      const Word slot = slots[at & mask].get();
      if (slot == Table::kEmpty) break;
      if (tag_in(slot) != tag) continue;
      __builtin_prefetch(child_in(slot));
      next_visits_.push({child_in(slot), probe.cursor});
    }
  }
  probes_.size = 0;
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
    for (std::size_t at = hash, last = at + table.mask(); at != last; ++at) {
      const Word slot = table.slots()[at & table.mask()].get();
      if (slot == Table::kEmpty) break;
      if (tag_in(slot) != tag_of(hash, kPrefixMark)) continue;
      // A prefix of another length could match too, and would then be visited twice.
      const Node* const child = child_in(slot);
      if (child->label().find(Key::kAnyText) == prefix.size()) next_visits_.push({child, cursor});
    }
  }
}

// A counting sort. Counts go two places up, so that filling leaves each topic's start in place.
void Matcher::group_by_topic(std::size_t topics) {
  const std::span<const Hit> hits(hits_.items.data(), hits_.size);
  if (values_.size() < hits.size()) values_.resize(hits_.items.size());
  std::uint32_t* const starts = starts_.data();
  for (const Hit& hit : hits) ++starts[hit.topic + 2];
  std::uint32_t sum = 0;
  for (std::size_t at = 2; at < topics + 2; ++at) starts[at] = sum += starts[at];
  for (const Hit& hit : hits) values_[starts[hit.topic + 1]++] = hit.value;
}

}  // namespace switchyard::matcher
