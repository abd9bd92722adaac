// One filter of an ACL: a smart filter with places for a client's values. Any thread.
#pragma once

#include <span>
#include <string>

#include "dataplane/access/expression.h"
#include "matcher/filter.h"

namespace switchyard::access {

// One client's value for each of a profile's expressions. An empty one has failed.
using ClientValues = std::span<const std::string>;

class Pattern {
 public:
  enum class Effect : std::uint8_t { allow, deny };

  // A byte of a key, or one of the marks below plus the number of an expression.
  using Symbol = char16_t;
  using Symbols = std::u16string_view;
  static constexpr Symbol kValue = 0x100;
  static constexpr Symbol kNeedsValue = 0x200;  // Starts a level, once for each value in it.
  static constexpr Symbol symbol_of(char byte) { return static_cast<unsigned char>(byte); }

  // Adds the expressions that it has to `expressions`, unless they are there.
  static Parsed<Pattern> parse(Bytes text, Effect effect, std::vector<Expression>& expressions);
  // Of a rule that parses. Spaces inside an expression do not count.
  static std::optional<RuleError> find_stray_space(Bytes text);
  static std::string without_stray_spaces(Bytes text);

  const std::string& text() const { return text_; }
  std::size_t levels() const { return levels_.size(); }
  bool is_open_ended() const { return is_open_ended_; }
  // Its key, with marks for its values.
  std::u16string symbols() const;

  // A value is literal text inside one level. With a failed one, an allowing pattern matches
  // nothing, and a denying one matches any level there.
  bool matches(Bytes topic, ClientValues values) const;
  // The key that matches the same, which may lie in `scratch`. Nothing when no key does: then an
  // allowing pattern matches nothing, and a denying one may match anything.
  std::optional<matcher::Key> key_for(ClientValues values, std::string& scratch) const;

 private:
  struct Piece {
    std::string text;
    std::optional<std::uint32_t> value;  // Follows the text.
  };
  struct Level {
    std::vector<Piece> pieces;
    bool is_prefix = false;

    bool has_failed(ClientValues values) const;
    bool matches(Bytes level, ClientValues values) const;
  };

  bool is_void(ClientValues values) const;

  std::string text_;
  Effect effect_ = Effect::allow;
  std::vector<Level> levels_;
  bool is_open_ended_ = false;
  bool starts_with_clients_text_ = false;
  std::string fixed_key_;  // Empty when it has values.
};

}  // namespace switchyard::access
