// The control plane's one JSON value. The parsing library stays behind it, since its header is slow
// to compile. Any thread.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace switchyard {

class Json {
 public:
  struct Member;
  using Array = std::vector<Json>;
  using Object = std::vector<Member>;  // In the order that they were written.

  static constexpr std::size_t kDeepest = 128;
  static constexpr std::size_t kMostValues = 10'000'000;

  // Throws a Refusal, which quotes none of the values: one may be a password. A byte-order mark is
  // passed over, and a name that is given twice is refused.
  static Json parse(std::string_view text, std::size_t most_values = kMostValues);

  Json();
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  Json(bool flag);
  Json(std::int64_t number);
  template <std::integral Number>
  Json(Number number) : Json(static_cast<std::int64_t>(number)) {}
  Json(double number);
  Json(std::string text);
  Json(std::string_view text);
  Json(const char* text);
  Json(const std::optional<std::string>& text);  // Nothing is null.
  Json(Array items);
  Json(Object members);

  // Null when it is of another type.
  template <typename T>
  const T* as() const {
    return std::get_if<T>(&value_);
  }
  template <typename T>
  T* as() {
    return std::get_if<T>(&value_);
  }
  bool is_null() const { return value_.index() == 0; }

  // The member of that name, added as null if it is missing. A value of another type becomes an
  // empty object first. The search is linear.
  Json& operator[](std::string_view name);
  // The same, along a path such as "/retry/max".
  Json& at_path(std::string_view path);
  // A value of another type becomes an empty array first.
  void push_back(Json item);

  // Bytes that are not UTF-8 come out as U+FFFD.
  std::string dump() const;
  // With the members in the order of their names, so that equal values have equal text. With an
  // `indent`, each value has a line.
  std::string dump_sorted(std::optional<int> indent = {}) const;

 private:
  friend class JsonBuilder;

  void write(std::string& out) const;

  // Only a parsed number beyond std::int64_t is unsigned: a schema may have one as a bound.
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, Array,
               Object>
      value_;
};

struct Json::Member {
  std::string name;
  Json value;
};

// Null when the value is not an object, or has no such member.
const Json* member_of(const Json& value, std::string_view name);
// The same, and also null when the member is not a string.
const std::string* text_in(const Json& value, std::string_view name);
// A scalar's is 0.
std::size_t depth_of(const Json& value);

}  // namespace switchyard
