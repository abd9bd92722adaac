#include "dataplane/views/scanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "dataplane/views/limits.h"

namespace switchyard::views {
namespace {

constexpr Bytes kWhiteSpace = " \t\r\n";

char lower_case(char byte) {
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
}

bool is_name_byte(char byte) {
  return (lower_case(byte) >= 'a' && lower_case(byte) <= 'z') || is_digit(byte) || byte == '_';
}

// The start of `text` up to white space, cut short between two characters.
Bytes excerpt_of(Bytes text) {
  constexpr std::size_t kLongest = 32;
  std::size_t size = std::min({text.find_first_of(kWhiteSpace), text.size(), kLongest});
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

}  // namespace

bool Scanner::check_text() {
  if (text_.size() > kLongestSpec)
    return fail(kLongestSpec, fmt::format("expected at most {} bytes", kLongestSpec));
  for (std::size_t at = 0; at < text_.size();) {
    const auto size = std::max(1, std::countl_one(static_cast<unsigned char>(text_[at])));
    if (text_[at] == '\0') return fail(at, "expected text, but found a NUL");
    if ((text_[at] & 0x80) != 0 && !is_utf8(text_.substr(at, size)))
      return fail(at, "expected text in UTF-8");
    at += size;
  }
  constexpr Bytes kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.starts_with(kByteOrderMark)) at_ = kByteOrderMark.size();
  return true;
}

bool Scanner::at_gap() const { return peek() == '\0' || is_json_space(peek()); }

std::size_t Scanner::skip_space() {
  while (is_json_space(peek())) ++at_;
  return at_;
}

char Scanner::take_quote() { return peek() == '\'' || peek() == '"' ? take() : '\0'; }

bool Scanner::accept(char mark) {
  skip_space();
  if (peek() != mark) return false;
  ++at_;
  return true;
}

bool Scanner::accept(Bytes keyword) {
  skip_space();
  const Bytes ahead = rest();
  const Bytes name(ahead.begin(), std::ranges::find_if_not(ahead, is_name_byte));
  if (!std::ranges::equal(name, keyword, {}, lower_case)) return false;
  at_ += name.size();
  return true;
}

bool Scanner::expect(char mark) { return accept(mark) || expected(fmt::format("'{}'", mark)); }

bool Scanner::expect(Bytes keyword) {
  return accept(keyword) || expected(fmt::format("\"{}\"", keyword));
}

std::optional<std::uint32_t> Scanner::number(Bytes what, std::size_t least, std::size_t most) {
  skip_space();
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(rest().begin(), rest().end(), value);
  if (error != std::errc() || value < least || value > most) {
    expected(fmt::format("{} from {} to {}", what, least, most));
    return {};
  }
  at_ = end - text_.begin();
  return value;
}

std::optional<Word> Scanner::word(Bytes what, Escapes escapes) {
  std::optional<Word> found = word_until(kWhiteSpace, escapes);
  if (!found || found->is_quoted || !found->text.empty()) return found;
  expected(what);
  return {};
}

std::optional<Word> Scanner::word_until(Bytes ends, Escapes escapes) {
  skip_space();
  const char quote = take_quote();
  Word found{.is_quoted = quote != '\0'};
  if (found.is_quoted) ends = Bytes(&quote, 1);
  while (peek() != '\0' && ends.find(peek()) == Bytes::npos) {
    found.offsets.push_back(at_);
    if (peek() == '\\') {
      ++at_;
      if (peek() == '\0') {
        expected("a character after '\\'");
        return {};
      }
      if (escapes == Escapes::outer && peek() != '\\' && peek() != quote && !at_gap()) {
        found.text += '\\';
        found.offsets.push_back(at_);
      }
    }
    found.text += take();
  }
  found.offsets.push_back(at_);
  if (found.is_quoted && !accept(quote)) {
    expected(fmt::format("the closing {}", quote));
    return {};
  }
  return found;
}

bool Scanner::compile_pointer(const Word& word, Pointer& pointer) {
  const std::optional<Pointer::Mistake> mistake = pointer.parse(word.text);
  return !mistake || expected(mistake->expected, word.offsets[mistake->offset]);
}

bool Scanner::expected(Bytes what, std::size_t offset) {
  const Bytes found = excerpt_of(text_.substr(offset));
  if (!found.empty())
    return fail(offset, fmt::format("expected {}, but found {}", what, json_string(found)));
  return fail(offset, fmt::format("expected {}, but found {}", what,
                                  offset == text_.size() ? "the end" : "white space"));
}

bool Scanner::fail(std::size_t offset, std::string message) {
  if (error_.message.empty()) error_ = {.column = offset + 1, .message = std::move(message)};
  return false;
}

}  // namespace switchyard::views
