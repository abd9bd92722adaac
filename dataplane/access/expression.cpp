#include "dataplane/access/expression.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <charconv>

#include "dataplane/access/json_scalar.h"
#include "dataplane/base/base64.h"

namespace switchyard::access {
namespace {

constexpr std::size_t kHashBytes = 8;

// Of SHA-256, since a client that could choose a colliding id would gain another's topics.
std::string hashed(const std::string& text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + kHashBytes, ""));
}

std::string lowered(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

// Counted from 1, or from the end when it is negative.
Bytes level_of(Bytes topic, int number) {
  const auto levels = static_cast<int>(std::count(topic.begin(), topic.end(), '/') + 1);
  int skipped = number > 0 ? number - 1 : levels + number;
  if (skipped < 0 || skipped >= levels) return {};
  for (; skipped > 0; --skipped) topic.remove_prefix(topic.find('/') + 1);
  return topic.substr(0, topic.find('/'));
}

}  // namespace

class ExpressionParser {
 public:
  ExpressionParser(Bytes text, std::size_t& at, Scope scope)
      : text_(text), at_(at), scope_(scope) {}

  Parsed<Expression> parse() {
    at_ += 2;
    if (!term(0) || !expect('}')) return error_;
    return expression_;
  }

 private:
  using Source = Expression::Source;
  using Function = Expression::Function;

  bool fail(std::size_t at, std::string message) {
    error_ = {at + 1, std::move(message)};
    return false;
  }
  bool comes(char wanted) {
    while (at_ < text_.size() && text_[at_] == ' ') ++at_;
    return at_ < text_.size() && text_[at_] == wanted;
  }
  bool expect(char wanted) {
    if (!comes(wanted)) return fail(at_, fmt::format("expected '{}'", wanted));
    ++at_;
    return true;
  }

  bool quoted() {
    if (!expect('"')) return false;
    const std::size_t start = at_ - 1;
    for (; at_ < text_.size() && text_[at_] != '"'; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
      expression_.argument_ += text_[at_];
    }
    if (at_ == text_.size()) return fail(start, "this string has no closing quote");
    ++at_;
    return true;
  }

  bool level() {
    if (comes(')')) return true;
    const char* const start = text_.data() + at_;
    const auto [stop, failure] =
        std::from_chars(start, text_.data() + text_.size(), expression_.level_);
    if (failure != std::errc{} || expression_.level_ == 0)
      return fail(at_, "expected a level, counted from 1 or from -1 at the end");
    at_ += stop - start;
    return true;
  }

  bool term(std::size_t depth) {
    if (comes('"')) return quoted();
    const std::size_t start = at_;
    while (at_ < text_.size() && std::isalnum(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    const Bytes name = text_.substr(start, at_ - start);

    constexpr std::pair<Bytes, Function> kFunctions[] = {
        {"lower", Function::lower}, {"hash", Function::hash}, {"base64", Function::base64}};
    for (const auto& [each, function] : kFunctions) {
      if (name != each) continue;
      if (depth == Expression::kDeepest) return fail(start, "functions nest too deeply");
      if (!expect('(') || !term(depth + 1) || !expect(')')) return false;
      expression_.functions_.push_back(function);
      return true;
    }
    return source(name, start);
  }

  bool source(Bytes name, std::size_t start) {
    constexpr std::pair<Bytes, Source> kSources[] = {
        {"username", Source::username}, {"clientId", Source::client_id},
        {"attr", Source::attribute},    {"topic", Source::topic},
        {"property", Source::property}, {"json", Source::json}};
    const auto* const found = std::find_if(std::begin(kSources), std::end(kSources),
                                           [&](const auto& each) { return each.first == name; });
    if (found == std::end(kSources)) {
      return fail(
          start, fmt::format("expected username, clientId, attr, {}lower, hash, base64 or a string",
                             scope_ == Scope::message ? "topic, property, json, " : ""));
    }
    const Source kind = expression_.source_ = found->second;
    if (kind == Source::username || kind == Source::client_id) return true;
    if (kind != Source::attribute && scope_ == Scope::client)
      return fail(start, fmt::format("{}() reads a message, so it cannot stand in an ACL", name));
    if (!expect('(')) return false;
    const std::size_t argument_at = at_;
    if (!(kind == Source::topic ? level() : quoted())) return false;
    const std::string& argument = expression_.argument_;
    if (kind == Source::json && !argument.empty() && argument[0] != '/')
      return fail(argument_at, "a JSON pointer starts with '/'");
    return expect(')');
  }

  const Bytes text_;
  std::size_t& at_;
  const Scope scope_;
  Expression expression_;
  RuleError error_;
};

Parsed<Expression> Expression::parse(Bytes text, std::size_t& at, Scope scope) {
  return ExpressionParser(text, at, scope).parse();
}

Bytes Expression::read(const Facts& facts, std::string& scratch) const {
  switch (source_) {
    case Source::text: return argument_;
    case Source::json: return scratch = json_scalar(facts.payload, argument_).value_or("");
    case Source::client_id: return facts.client_id;
    case Source::topic: return level_ == 0 ? facts.topic : level_of(facts.topic, level_);
    case Source::property:
      return facts.user_property ? facts.user_property(argument_).value_or("") : "";
    case Source::username: return facts.user != nullptr ? Bytes(facts.user->name) : "";
    case Source::attribute: break;
  }
  if (facts.user == nullptr || !facts.user->attributes.contains(argument_)) return {};
  return facts.user->attributes.at(argument_);
}

bool Expression::append_to(std::string& text, const Facts& facts) const {
  std::string scratch;
  Bytes value = read(facts, scratch);
  if (value.empty()) return false;
  for (const Function function : functions_) {
    const std::string argument(value);
    value = scratch = function == Function::lower  ? lowered(argument)
                      : function == Function::hash ? hashed(argument)
                                                   : to_base64(argument);
  }
  text += value;
  return true;
}

std::size_t Expression::bytes_to_evaluate(const Facts& facts) const {
  std::string scratch;
  std::size_t size = read(facts, scratch).size();
  std::size_t total = size;
  for (const Function function : functions_) {
    if (function == Function::hash) size = 2 * kHashBytes;
    if (function == Function::base64) size = (size + 2) / 3 * 4;
    total += size;
  }
  return total;
}

Parsed<Template> Template::parse(Bytes text, Scope scope) {
  Template parsed;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t opening = std::min(text.find("${", at), text.size());
    if (opening != at) parsed.pieces_.emplace_back(std::string(text.substr(at, opening - at)));
    at = opening;
    if (at == text.size()) break;
    Parsed<Expression> expression = Expression::parse(text, at, scope);
    if (const auto* const error = std::get_if<RuleError>(&expression)) return *error;
    parsed.pieces_.emplace_back(std::get<Expression>(std::move(expression)));
  }
  return parsed;
}

bool Template::evaluate(const Facts& facts, std::string& text) const {
  text.clear();
  for (const auto& piece : pieces_) {
    if (const auto* const literal = std::get_if<std::string>(&piece)) {
      text += *literal;
    } else if (!std::get<Expression>(piece).append_to(text, facts)) {
      return false;
    }
  }
  return true;
}

std::optional<std::string> Template::evaluate(const Facts& facts) const {
  std::string text;
  return evaluate(facts, text) ? std::optional(text) : std::nullopt;
}

}  // namespace switchyard::access
