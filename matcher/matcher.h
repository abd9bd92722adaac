// Matches batches of topics against a trie. One thread each; wait-free, whatever the writer does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "matcher/trie.h"

namespace switchyard::matcher {

class Matcher {
 public:
  // No two live matchers of one trie may share a reader number.
  Matcher(const Trie& trie, std::size_t reader) : trie_(trie), reader_(reader) {}

  // Topics are UTF-8 without NUL. They advance through the trie together, so that their cache
  // misses overlap: 32 to 128 at a time is best. Memory is taken only while batches still grow.
  // A filter that is inserted or erased meanwhile may or may not be found.
  void match(std::span<const std::string_view> topics);

  // For each filter that matched topic number `topic`, its values. Valid until the next match.
  std::span<const Value> values(std::size_t topic) const {
    return {values_.data() + starts_[topic], values_.data() + starts_[topic + 1]};
  }
  // The same for every topic, one after another.
  std::span<const Value> all_values() const { return {values_.data(), hits_.size}; }

 private:
  // A list whose owner makes room first, so that the inner loops do not check.
  template <typename T>
  struct Worklist {
    std::vector<T> items;
    std::size_t size = 0;

    T* room_for(std::size_t more) {
      if (items.size() < size + more) [[unlikely]]
        items.resize(2 * (size + more));
      return items.data() + size;
    }
    std::span<const T> all() const { return {items.data(), size}; }
    void end_at(const T* end) { size = static_cast<std::size_t>(end - items.data()); }
    void push(const T& item) {
      *room_for(1) = item;
      ++size;
    }
  };

  // How far one topic has come: `at` is the offset in `text_` of its next level.
  struct Cursor {
    std::uint32_t topic;
    std::uint32_t at;
  };
  struct Visit {
    const Node* node;
    Cursor cursor;
  };
  struct Probe {
    const SharedWord* bucket;
    std::uint64_t tag;
    std::uint64_t table;
    Cursor cursor;
  };
  struct Hit {
    Value value;
    std::uint32_t topic;
  };

  // Where a pass over some nodes writes, kept apart so that it can stay in registers.
  struct Pass {
    Visit* visit;
    Probe* probe;
    std::uint64_t seed;
  };

  void branch(const Node& node, const char* text, Cursor cursor, bool wildcards_apply, Pass& pass);
  void start(std::span<const std::string_view> topics);
  void visit_together(Visit visit, std::size_t topics);
  void visit_nodes();
  void probe_tables();
  void probe_further(const Probe& probe);
  void probe_prefixes(std::uint64_t children, Cursor cursor);
  void collect(std::uint64_t values, std::uint32_t topic);
  void collect_table(std::uint64_t table, std::uint32_t topic);
  void group_by_topic(std::size_t topics);

  const Trie& trie_;
  const std::size_t reader_;
  std::vector<char> text_;    // Each topic, then '/', then a word of zeros.
  Worklist<Visit> together_;  // Nodes that all topics reach.
  Worklist<Visit> partings_;  // Those of them that each topic must visit for itself.
  Worklist<Visit> visits_;
  Worklist<Visit> next_visits_;
  Worklist<Visit> rare_visits_;  // Found off the usual path; they join the next visits.
  Worklist<Probe> probes_;
  Worklist<Hit> hits_;
  std::vector<std::uint32_t> starts_;
  std::vector<Value> values_;
};

}  // namespace switchyard::matcher
