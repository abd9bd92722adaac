// The filters of one ACL list in a trie, so that a topic or a filter meets only those that lie
// along its way. It differs from the routing trie in that a client's values are edges, so one trie
// serves every client of a profile. Immutable once it is built; any thread.
#pragma once

#include <vector>

#include "dataplane/access/pattern.h"

namespace switchyard::access {

class PatternTrie {
 public:
  enum class Relation : std::uint8_t { contains, overlaps };

  struct Query {
    Bytes subject;  // A topic, or what `subject_of` gives for a filter.
    Relation relation;
    ClientValues values;
    std::size_t& steps;  // The work is added: about one step for each symbol that is compared.
    std::size_t most_steps = SIZE_MAX;  // The search ends once `steps` is past this.
  };

  // Refers to a callable that says whether the pattern at a position in the list ends the search.
  class Visitor {
   public:
    template <typename Visit>
    explicit Visitor(const Visit& visit)
        : target_(&visit), call_([](const void* target, std::uint32_t position) {
            return (*static_cast<const Visit*>(target))(position);
          }) {}
    bool operator()(std::uint32_t position) const { return call_(target_, position); }

   private:
    const void* target_;
    bool (*call_)(const void*, std::uint32_t);
  };

  PatternTrie() = default;
  PatternTrie(std::span<const Pattern> patterns, Pattern::Effect effect);

  static Bytes subject_of(matcher::Key filter);

  // Visits every pattern that has the relation to the subject, and perhaps others, since it does
  // not know the rule for topics that start with '$'. True if the visitor ended the search.
  bool search(const Query& query, Visitor visitor) const;
  // The most that a search for one topic can take, by a client with or without a failed value.
  std::size_t most_steps(bool has_failed_value) const { return most_steps_[has_failed_value]; }

 private:
  class Search;

  struct Node {
    std::uint32_t label_at = 0;  // In `labels_`.
    std::uint32_t label_size = 0;
    std::uint32_t first_child = 0;  // Children are neighbours, in the order of their first symbols.
    std::uint16_t children = 0;
    Pattern::Symbol first_symbol = 0;
    std::uint32_t pattern = kNoPattern;  // The one that ends here.
  };

  static constexpr std::uint32_t kNoPattern = UINT32_MAX;

  Pattern::Symbols label_of(const Node& node) const {
    return Pattern::Symbols(labels_).substr(node.label_at, node.label_size);
  }
  std::span<const Node> children_of(const Node& node) const {
    return std::span(nodes_).subspan(node.first_child, node.children);
  }
  void estimate_steps();

  std::vector<Node> nodes_;  // A parent comes before its children.
  std::u16string labels_;
  Pattern::Effect effect_ = Pattern::Effect::allow;
  std::size_t most_steps_[2] = {};
};

}  // namespace switchyard::access
