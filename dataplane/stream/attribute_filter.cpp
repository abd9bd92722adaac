#include "dataplane/stream/attribute_filter.h"

#include <fmt/format.h>

#include <charconv>

#include "dataplane/mqtt/properties.h"
#include "dataplane/mqtt/text.h"

namespace switchyard::stream {

// A tree in prefix order.
struct AttributeFilter::Program {
  enum class Test : std::uint8_t { has, equals, has_prefix, all, any };

  struct Node {
    Test test = Test::all;
    bool is_negated = false;
    std::size_t end = 0;  // The index after its last descendant.
    std::string key;
    std::string value;

    bool operator==(const Node&) const = default;
  };

  bool holds(std::size_t index, Bytes properties) const {
    const Node& node = nodes[index];
    if (node.test == Test::all || node.test == Test::any) {
      const bool decisive = node.test == Test::any;
      for (std::size_t child = index + 1; child < node.end; child = nodes[child].end) {
        if (holds(child, properties) == decisive) return decisive != node.is_negated;
      }
      return decisive == node.is_negated;
    }
    const std::optional<Bytes> value = mqtt::find_user_property(properties, node.key);
    const bool passes = value && (node.test == Test::equals ? *value == node.value
                                                            : value->starts_with(node.value));
    return passes != node.is_negated;
  }

  std::vector<Node> nodes;
};

class AttributeFilter::Parser {
 public:
  explicit Parser(Bytes text) : text_(text) {}

  access::Parsed<Program> parse() {
    if (!group(0)) return error_;
    if (at_ == text_.size()) return std::move(program_);
    fail(text_[at_] == ')' ? "this ) closes nothing" : "expected AND, OR or the end");
    return error_;
  }

 private:
  using Test = Program::Test;

  static bool is_name_byte(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_' || byte == '-';
  }

  bool fail(std::string message) { return fail_at(at_, std::move(message)); }
  bool fail_at(std::size_t at, std::string message) {
    error_ = {at + 1, std::move(message)};
    return false;
  }

  void skip_space() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }
  Bytes name_ahead() {
    skip_space();
    std::size_t end = at_;
    while (end < text_.size() && is_name_byte(text_[end])) ++end;
    return text_.substr(at_, end - at_);
  }
  bool take(Bytes sign) {
    skip_space();
    if (!text_.substr(at_).starts_with(sign)) return false;
    at_ += sign.size();
    return true;
  }
  bool take_word(Bytes word) { return name_ahead() == word && take(word); }
  bool expect(Bytes sign) { return take(sign) || fail(fmt::format("expected '{}'", sign)); }

  // Terms that one operator joins.
  bool group(std::size_t depth) {
    const std::size_t index = program_.nodes.size();
    program_.nodes.emplace_back();
    for (Bytes joiner;;) {
      if (!term(depth)) return false;
      const Bytes word = name_ahead();
      if (word == "and" || word == "or") return fail("write AND and OR in capitals");
      if (word != "AND" && word != "OR") break;
      if (!joiner.empty() && word != joiner) return fail("mixing AND and OR needs parentheses");
      joiner = word;
      at_ += word.size();
      program_.nodes[index].test = word == "AND" ? Test::all : Test::any;
    }
    program_.nodes[index].end = program_.nodes.size();
    return true;
  }

  bool term(std::size_t depth) {
    bool is_negated = false;
    while (take("-") || take_word("NOT")) is_negated = !is_negated;
    const std::size_t index = program_.nodes.size();
    if (take("(")) {
      if (depth == kDeepest)
        return fail_at(at_ - 1, fmt::format("parentheses nest at most {} deep", kDeepest));
      if (!group(depth + 1) || !(take(")") || fail("expected AND, OR or ')'"))) return false;
    } else if (!condition(program_.nodes.emplace_back(Program::Node{.end = index + 1}))) {
      return false;
    }
    program_.nodes[index].is_negated ^= is_negated;
    return true;
  }

  bool condition(Program::Node& node) {
    if (take_word("hasPrefix")) {
      node.test = Test::has_prefix;
      return expect("(") && (take_word("attributes") || fail("expected attributes.KEY")) &&
             expect(".") && key(node.key) && expect(",") && quoted(node.value) && expect(")");
    }
    if (!take_word("attributes")) return fail("expected attributes, hasPrefix, NOT or '('");
    if (take(":")) {
      node.test = Test::has;
      return key(node.key);
    }
    if (!take(".")) return fail("expected ':' or '.' after attributes");
    if (!key(node.key)) return false;
    node.test = Test::equals;
    node.is_negated = take("!=");
    return (node.is_negated || take("=") || fail("expected '=' or '!='")) && quoted(node.value);
  }

  bool key(std::string& text) {
    text = name_ahead();
    at_ += text.size();
    if (!text.empty()) return true;
    return text_.substr(at_).starts_with('"') ? quoted(text) : fail("expected a key");
  }

  bool quoted(std::string& text) {
    if (!take("\"")) return fail("expected text in double quotes");
    const std::size_t opening = at_ - 1;
    while (at_ < text_.size() && text_[at_] != '"') {
      if (text_[at_] != '\\') {
        text += text_[at_++];
      } else if (!escape(text)) {
        return false;
      }
    }
    if (at_ == text_.size()) return fail_at(opening, "this quote is never closed");
    ++at_;
    return mqtt::is_valid_text(text) ||
           fail_at(opening, "no property can hold this: it is not UTF-8, or has a NUL");
  }

  bool escape(std::string& text) {
    constexpr Bytes kLetters = "\"'\\abfnrtv";
    constexpr Bytes kMeanings = "\"'\\\a\b\f\n\r\t\v";
    const std::size_t backslash = at_++;
    const char letter = at_ < text_.size() ? text_[at_] : '\0';
    if (const std::size_t found = kLetters.find(letter); found != Bytes::npos) {
      text += kMeanings[found];
      ++at_;
      return true;
    }
    const bool is_octal = letter >= '0' && letter <= '3';
    const std::size_t size = is_octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    if (!is_octal && letter != 'x' && letter != 'u' && letter != 'U')
      return fail_at(backslash, "unknown escape");
    if (!is_octal) ++at_;
    const Bytes digits = text_.substr(at_, size);
    std::uint32_t code = 0;
    const char* const end =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, is_octal ? 8 : 16).ptr;
    if (static_cast<std::size_t>(end - digits.data()) != size)
      return fail_at(backslash, fmt::format("this escape needs {} digits", size));
    if (code > 0x10'FFFF) return fail_at(backslash, "this escape is past the end of Unicode");
    at_ += size;
    append_code_point(text, code);
    return true;
  }

  static void append_code_point(std::string& text, std::uint32_t code) {
    constexpr std::uint32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x1'0000 ? 2 : 3;
    text += static_cast<char>(kLeads[more] | code >> 6 * more);
    while (more-- != 0) text += static_cast<char>(0x80 | (code >> 6 * more & 0x3F));
  }

  Bytes text_;
  std::size_t at_ = 0;
  Program program_;
  access::RuleError error_;
};

access::Parsed<AttributeFilter> AttributeFilter::parse(Bytes text) {
  if (text.size() > kLongest)
    return access::RuleError{kLongest + 1, fmt::format("a filter has at most {} bytes", kLongest)};
  access::Parsed<Program> parsed = Parser(text).parse();
  if (const auto* const error = std::get_if<access::RuleError>(&parsed)) return *error;
  AttributeFilter filter;
  filter.program_ = std::make_shared<const Program>(std::get<Program>(std::move(parsed)));
  return filter;
}

bool AttributeFilter::matches(Bytes properties) const { return program_->holds(0, properties); }

bool AttributeFilter::operator==(const AttributeFilter& other) const {
  return program_->nodes == other.program_->nodes;
}

}  // namespace switchyard::stream
