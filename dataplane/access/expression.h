// The substitution language: `${...}` in ACLs, partition keys and dead-letter topics. Any thread.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "dataplane/access/user.h"
#include "dataplane/base/bytes.h"

namespace switchyard::access {

struct RuleError {
  std::size_t column = 0;  // In bytes, from 1. 0 when it concerns the whole.
  std::string message;
  std::string field;  // Such as publish.allow[0].
};

template <typename T>
using Parsed = std::variant<T, RuleError>;

// What a rule may ask for.
enum class Scope : std::uint8_t { client, message };

struct Facts {
  const User* user = nullptr;  // Null for an anonymous client.
  Bytes client_id;
  // For Scope::message.
  Bytes topic;
  Bytes payload;
  std::function<std::optional<Bytes>(Bytes name)> user_property;
};

class Expression {
 public:
  static constexpr std::size_t kDeepest = 8;

  // `text` has "${" at `at`, which moves past the closing brace.
  static Parsed<Expression> parse(Bytes text, std::size_t& at, Scope scope);

  // Adds its value to `text`. False, and adds nothing, when one that it needs is missing or empty.
  bool append_to(std::string& text, const Facts& facts) const;
  // About how many bytes `append_to` would write, with those between its functions.
  std::size_t bytes_to_evaluate(const Facts& facts) const;
  bool is_constant() const { return source_ == Source::text; }
  bool operator==(const Expression&) const = default;

 private:
  friend class ExpressionParser;

  enum class Source : std::uint8_t { text, username, client_id, attribute, topic, property, json };
  enum class Function : std::uint8_t { lower, hash, base64 };

  Bytes read(const Facts& facts, std::string& scratch) const;  // Empty when it is missing.

  // Every function takes one argument, so an expression is a source and the functions around it.
  Source source_ = Source::text;
  std::string argument_;
  int level_ = 0;                    // Of the topic. 0: all of it.
  std::vector<Function> functions_;  // The innermost first.
};

// Text with expressions in it.
class Template {
 public:
  static Parsed<Template> parse(Bytes text, Scope scope);

  // Nothing when one of its expressions gives nothing.
  std::optional<std::string> evaluate(const Facts& facts) const;
  // The same, into memory that is used again. Only functions and json() may then allocate.
  bool evaluate(const Facts& facts, std::string& text) const;

 private:
  std::vector<std::variant<std::string, Expression>> pieces_;
};

}  // namespace switchyard::access
