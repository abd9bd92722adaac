// Applies `patch` and `insert` to a JSON value. Each change writes the text anew and indexes it, so
// what it does not touch stays as it was written, and the limits hold after every change. It keeps
// its memory from one value to the next. One thread.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "dataplane/views/json.h"
#include "dataplane/views/patch.h"

namespace switchyard::views {

class Editor {
 public:
  Editor(JsonParser& parser, std::size_t& effort) : parser_(parser), effort_(effort) {}

  // `text` is that of `value`, perhaps with white space around it.
  void start(JsonValue value, Bytes text, std::size_t most_bytes) {
    value_ = value;
    text_ = text;
    most_bytes_ = most_bytes;
  }

  // After a failure the value is of no use.
  [[nodiscard]] std::optional<Skip> apply(const Operation& operation);
  // Replaces what is at `pointer`, or else adds to its parent. Without a place for it, the value
  // stays as it is.
  [[nodiscard]] std::optional<Skip> insert(const Pointer& pointer, Bytes json);

  JsonValue value() const { return value_; }
  Bytes text() const { return text_; }

 private:
  enum class Change : std::uint8_t { add, remove, replace, replace_or_add };
  using Path = std::span<const Pointer::Part>;

  std::optional<Skip> change(Change kind, const Pointer& pointer, Bytes json);
  // Each writes its value with the change made at `path`, and is false if that has no place.
  bool write(JsonValue value, Path path);
  bool write_object(JsonValue object, Path path);
  bool write_array(JsonValue array, Path path);
  bool may_add(Path path) const;
  void write_comma();
  bool are_equal(JsonValue found, JsonValue wanted);

  JsonParser& parser_;
  std::size_t& effort_;
  std::size_t most_bytes_ = 0;
  JsonValue value_;
  Bytes text_;

  // The change under way.
  Change change_ = Change::add;
  Bytes new_json_;
  // One is written while the other is read.
  std::array<std::string, 2> drafts_;
  std::string* draft_ = drafts_.data();
  Json index_;
  std::string moved_;
};

}  // namespace switchyard::views
