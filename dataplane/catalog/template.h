// A topic template such as "ship/docked/v1/{country}/{berth}", with a value space for each of its
// variables. Immutable once it is compiled; a thread passes its own number as `reader`.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/catalog/pattern/pattern.h"
#include "dataplane/catalog/schema/reason_string.h"

namespace switchyard::catalog {

// At most one of the first three. With none, a level is any text that is not empty.
struct ValueSpace {
  enum class Type : std::uint8_t { string, integer, number };

  std::vector<std::string> values;
  std::optional<std::string> pattern;  // Of the whole level.
  std::optional<Type> type;
  std::optional<std::string> null;  // A sentinel, which is always allowed.

  bool operator==(const ValueSpace&) const = default;
};

using ValueSpaces = std::map<std::string, ValueSpace, std::less<>>;

class Template {
 public:
  static constexpr std::size_t kLongest = 1024;
  static constexpr std::size_t kMostLevels = 128;
  static constexpr std::size_t kMostPatterns = 16;
  static constexpr std::size_t kMostValues = 10'000;    // Of one enum.
  static constexpr std::size_t kMostSteps = 1'000'000;  // Of RE2, on one topic.

  // A variable is a whole level, and the first level is not one. An error starts with the field at
  // fault and a colon: "template: " or "levels.NAME: ".
  static Result<Template> compile(Bytes text, const ValueSpaces& spaces, std::size_t readers);

  const std::string& text() const { return text_; }
  // The levels before the first variable, without a slash at the end.
  Bytes root() const { return Bytes(text_).substr(0, root_size_); }
  // In their order.
  std::vector<std::string> variables() const;

  // The most that a byte of a topic takes in a pattern that RE2 runs, or 0 without one.
  std::size_t steps_of_a_byte() const { return steps_of_a_byte_; }

  bool is_under_root(Bytes topic) const {
    return topic.starts_with(root()) && (topic.size() == root_size_ || topic[root_size_] == '/');
  }
  // Of a topic under the root.
  bool accepts(Bytes topic, std::size_t reader) const;
  // Of one that it does not accept. It names the level.
  void explain(Bytes topic, std::size_t reader, ReasonString& reason) const;

 private:
  struct Level {
    enum class Kind : std::uint8_t { literal, text, integer, number, listed, pattern };

    bool holds(Bytes value, std::size_t reader) const;
    // The slot that has the value, or else the free one where it would be.
    std::size_t slot_of(Bytes value) const;
    void index_values();

    Kind kind = Kind::literal;
    std::string name;                 // Or a literal's text.
    std::vector<std::string> values;  // Sorted.
    // An open-addressed table of positions in `values`, from 1. A search by halves would
    // mispredict.
    std::vector<std::uint16_t> slots;
    Pattern pattern;
    std::string pattern_text;
    std::optional<std::string> null;
  };

  static Result<Level> compile_variable(Bytes name, const ValueSpace& space, std::size_t readers);

  bool is_too_costly(Bytes topic) const;

  std::string text_;
  std::size_t steps_of_a_byte_ = 0;
  std::size_t root_size_ = 0;
  std::size_t root_levels_ = 0;
  std::vector<Level> levels_;  // Those after the root.
};

}  // namespace switchyard::catalog
