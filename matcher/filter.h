// The filter language, MQTT and smart, and the one form that both compile to. Any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace switchyard::matcher {

enum class Dialect : std::uint8_t { mqtt, smart };

// A compiled filter. Filters that match the same topics by the same rule have equal keys.
//
// Each level is its literal text, then `kAnyText` if more may follow it in the level, then '/'.
// A final `kAnyLevels` stands for zero or more levels. So `a/+/b*/>` is "a/␁/b␁/␁/␂", with ␁ for
// `kAnyText` and ␂ for `kAnyLevels`. The marks are bytes that UTF-8 never uses.
struct Key {
  static constexpr char kAnyText = '\xFF';
  static constexpr char kAnyLevels = '\xFE';
  static constexpr char kEscapedSlash = '\xFD';

  bool has_wildcard() const {
    return bytes.ends_with(kAnyLevels) || bytes.find(kAnyText) != std::string_view::npos;
  }

  std::string_view bytes;
};

struct FilterError {
  std::size_t column;  // In bytes, from 1.
  const char* message;
};

class Filter {
 public:
  // Replaces this filter, reusing its memory. After an error it holds nothing of use.
  [[nodiscard]] std::optional<FilterError> parse(std::string_view text, Dialect dialect);

  // Valid until this filter changes or goes.
  Key key() const { return {{key_.data(), key_size_}}; }
  std::size_t levels() const { return levels_; }
  // Whether it began with a smart `!`. The key is that of the filter behind the `!`.
  bool is_exception() const { return exception_; }

 private:
  std::string key_;
  std::size_t key_size_ = 0;
  std::size_t levels_ = 0;
  bool exception_ = false;
};

// Whether the smart dialect would find a wildcard or an exception where MQTT finds plain text.
bool looks_smart(std::string_view text);
// The same, or whether it would find an escape.
bool dialects_differ(std::string_view text);

}  // namespace switchyard::matcher
