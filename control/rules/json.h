// A JSON value. The parsing library stays behind it, since its header is slow to compile. Any
// thread.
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
  static Json parse(std::string_view text);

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
  bool is_null() const { return value_.index() == 0; }

  // Bytes that are not UTF-8 come out as U+FFFD.
  std::string dump() const;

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

}  // namespace switchyard
