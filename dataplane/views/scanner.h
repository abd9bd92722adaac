// The tokenizer of a view's specification. It keeps the first error. A function that returns false
// or nothing has recorded an error, unless it only tests the input. One thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/views/pointer.h"
#include "dataplane/views/view.h"

namespace switchyard::views {

// Text without its quotes and escapes.
struct Word {
  std::string text;
  std::vector<std::size_t> offsets;  // Of each byte in the specification, and of the end.
  bool is_quoted = false;
};

class Scanner {
 public:
  enum class Escapes : std::uint8_t {
    all,
    // For text in a language that has escapes of its own: only a backslash, white space and the
    // enclosing quote lose the backslash before them.
    outer,
  };

  explicit Scanner(Bytes text) : text_(text) {}

  // Whether the whole is UTF-8 without a NUL, and short enough. Passes a byte order mark.
  bool check_text();

  std::size_t offset() const { return at_; }
  void rewind(std::size_t offset) { at_ = offset; }
  Bytes rest() const { return text_.substr(at_); }
  // NUL at the end.
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  char take() { return text_[at_++]; }
  bool at_gap() const;  // White space, or the end.
  std::size_t skip_space();
  // The opening quote, or NUL if none is next.
  char take_quote();

  // These skip white space first. A keyword is given in lower case, and matches in any.
  bool accept(char mark);
  bool accept(Bytes keyword);
  bool expect(char mark);
  bool expect(Bytes keyword);
  std::optional<std::uint32_t> number(Bytes what, std::size_t least, std::size_t most);
  // Quoted, or else up to white space.
  std::optional<Word> word(Bytes what, Escapes escapes = Escapes::all);
  // Quoted, or else up to one of `ends`. It may be empty.
  std::optional<Word> word_until(Bytes ends, Escapes escapes = Escapes::all);

  bool compile_pointer(const Word& word, Pointer& pointer);

  // "expected WHAT, but found …"
  bool expected(Bytes what) { return expected(what, at_); }
  bool expected(Bytes what, std::size_t offset);
  bool fail(std::size_t offset, std::string message);
  const SpecError& error() const { return error_; }

 private:
  Bytes text_;
  std::size_t at_ = 0;
  SpecError error_;
};

}  // namespace switchyard::views
