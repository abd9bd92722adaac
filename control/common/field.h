// A value in a document, and the path to it. Whatever is not as asked for throws a Refusal that
// names that path. Any thread.
#pragma once

#include <initializer_list>
#include <span>

#include "control/common/json.h"
#include "control/common/refusal.h"

namespace switchyard {

class Field {
 public:
  // The value must last as long as this, and as what is taken from it.
  explicit Field(const Json& value, std::string path = {})
      : value_(&value), path_(std::move(path)) {}

  // What the broker itself has stored must open, even where it could not be written today.
  static Field stored(const Json& value) {
    Field field(value);
    field.is_stored_ = true;
    return field;
  }

  bool is_stored() const { return is_stored_; }
  const Json& value() const { return *value_; }
  const std::string& path() const { return path_; }
  std::string path_to(std::string_view name) const;
  [[noreturn]] void refuse(const std::string& message, std::size_t column = 0) const;

  // Of an object. A member that is null counts as left out.
  void allow_only(std::initializer_list<std::string_view> names) const;
  std::optional<Field> find(std::string_view name) const;
  Field at(std::string_view name) const;
  const Json::Object& members() const;
  Field member(const Json::Member& member) const {
    return part(member.value, path_to(member.name));
  }

  std::vector<Field> items(std::size_t most) const;
  const std::string& text() const;
  // Text that fits an MQTT string: at most 65,535 bytes, and no NUL.
  const std::string& short_text() const;
  // Of a smart filter in a rule, which starts `skipped` bytes into the text. It refuses a stray
  // space. If the filter is stored it gives instead the filter without them, for a denial to add.
  std::optional<std::string> check_spaces(std::size_t skipped) const;
  bool flag() const;
  std::uint64_t number(std::uint64_t least, std::uint64_t most) const;
  std::uint32_t whole_number(std::uint32_t most) const {
    return static_cast<std::uint32_t>(number(0, most));
  }
  // The position of its text among `names`.
  std::size_t choice(std::span<const std::string_view> names) const;

 private:
  template <typename T>
  const T& expect(const char* description) const;
  Field part(const Json& value, std::string path) const {
    Field field(value, std::move(path));
    field.is_stored_ = is_stored_;
    return field;
  }

  const Json* value_;
  std::string path_;
  bool is_stored_ = false;
};

}  // namespace switchyard
