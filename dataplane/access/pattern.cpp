#include "dataplane/access/pattern.h"

#include <algorithm>
#include <utility>

#include "dataplane/base/taking.h"
#include "matcher/spaces.h"

namespace switchyard::access {
namespace {

using matcher::Key;

// Stands for an expression while the filter is parsed. UTF-8 never has it.
constexpr char kPlace = '\xC0';

constexpr std::pair<Bytes, Bytes> kSolaceSpellings[] = {
    {"$client-username", "${username}"},
    {"$client-id", "${clientId}"},
    {"$client-username-hash", "${hash(username)}"}};

// A rule with its expressions taken out.
struct Skeleton {
  std::string filter;
  std::vector<std::size_t> origins;  // Where each of its bytes stood in the rule.
  std::vector<Expression> expressions;
};

Parsed<Skeleton> take_apart(Bytes text) {
  if (const std::size_t at = text.find(kPlace); at != Bytes::npos)
    return RuleError{at + 1, "the filter is not UTF-8"};
  Skeleton skeleton;
  bool is_escaped = false;
  bool starts_level = true;
  for (std::size_t at = 0; at < text.size();) {
    skeleton.origins.push_back(at);
    const Bytes level = starts_level ? text.substr(at, text.find('/', at) - at) : Bytes();
    const auto* const spelling =
        std::find_if(std::begin(kSolaceSpellings), std::end(kSolaceSpellings),
                     [&](const auto& each) { return each.first == level; });
    const bool is_solaces = spelling != std::end(kSolaceSpellings);
    starts_level = !is_escaped && text[at] == '/';
    if (is_escaped || (!is_solaces && !text.substr(at).starts_with("${"))) {
      is_escaped = !is_escaped && text[at] == '\\';
      skeleton.filter += text[at++];
      continue;
    }
    std::size_t start = 0;
    Parsed<Expression> parsed = is_solaces
                                    ? Expression::parse(spelling->second, start, Scope::client)
                                    : Expression::parse(text, at, Scope::client);
    if (const auto* const error = std::get_if<RuleError>(&parsed)) return *error;
    if (is_solaces) at += level.size();
    skeleton.filter += kPlace;
    skeleton.expressions.push_back(std::get<Expression>(std::move(parsed)));
  }
  skeleton.origins.push_back(text.size());
  return skeleton;
}

std::uint32_t place_among(std::vector<Expression>& expressions, const Expression& expression) {
  const auto place =
      std::find(expressions.begin(), expressions.end(), expression) - expressions.begin();
  if (static_cast<std::size_t>(place) == expressions.size()) expressions.push_back(expression);
  return static_cast<std::uint32_t>(place);
}

}  // namespace

Parsed<Pattern> Pattern::parse(Bytes text, Effect effect, std::vector<Expression>& expressions) {
  Parsed<Skeleton> parts = take_apart(text);
  if (const auto* const error = std::get_if<RuleError>(&parts)) return *error;
  const auto& skeleton = std::get<Skeleton>(parts);
  matcher::Filter filter;
  if (const auto error = filter.parse(skeleton.filter, matcher::Dialect::smart))
    return RuleError{skeleton.origins[error->column - 1] + 1, error->message};
  if (filter.is_exception()) return RuleError{1, "a rule has no '!': put the filter under deny"};

  Pattern pattern;
  pattern.text_ = text;
  pattern.effect_ = effect;
  if (skeleton.expressions.empty()) pattern.fixed_key_ = filter.key().bytes;
  pattern.starts_with_clients_text_ =
      skeleton.filter[0] == kPlace && !skeleton.expressions[0].is_constant();
  auto expression = skeleton.expressions.begin();
  Level level{{{}}};
  for (const char byte : filter.key().bytes) {
    if (byte == '/') {
      pattern.levels_.push_back(std::exchange(level, {{{}}}));
    } else if (byte == kPlace) {
      level.pieces.back().value = place_among(expressions, *expression++);
      level.pieces.emplace_back();
    } else if (byte == Key::kAnyText) {
      level.is_prefix = true;
    } else if (byte == Key::kAnyLevels) {
      pattern.is_open_ended_ = true;
    } else {
      level.pieces.back().text += byte;
    }
  }
  return pattern;
}

std::optional<RuleError> Pattern::find_stray_space(Bytes text) {
  const auto skeleton = std::get<Skeleton>(take_apart(text));
  const std::optional<matcher::FilterError> error = matcher::find_stray_space(skeleton.filter);
  if (!error) return std::nullopt;
  return RuleError{skeleton.origins[error->column - 1] + 1, error->message};
}

std::string Pattern::without_stray_spaces(Bytes text) {
  const auto skeleton = std::get<Skeleton>(take_apart(text));
  std::string trimmed;
  std::size_t place = 0;
  for (const char byte : matcher::without_stray_spaces(skeleton.filter)) {
    if (byte != kPlace) {
      trimmed += byte;
      continue;
    }
    place = skeleton.filter.find(kPlace, place) + 1;
    const std::size_t start = skeleton.origins[place - 1];
    trimmed += text.substr(start, skeleton.origins[place] - start);
  }
  return trimmed;
}

std::u16string Pattern::symbols() const {
  std::u16string symbols;
  for (const Level& level : levels_) {
    for (const Piece& piece : level.pieces) {
      if (piece.value) symbols += static_cast<Symbol>(kNeedsValue + *piece.value);
    }
    for (const Piece& piece : level.pieces) {
      for (const char byte : piece.text) symbols += symbol_of(byte);
      if (piece.value) symbols += static_cast<Symbol>(kValue + *piece.value);
    }
    if (level.is_prefix) symbols += symbol_of(Key::kAnyText);
    symbols += u'/';
  }
  if (is_open_ended_) symbols += symbol_of(Key::kAnyLevels);
  return symbols;
}

bool Pattern::Level::has_failed(ClientValues values) const {
  return std::any_of(pieces.begin(), pieces.end(), [&](const Piece& piece) {
    return piece.value && values[*piece.value].empty();
  });
}

bool Pattern::Level::matches(Bytes level, ClientValues values) const {
  for (const Piece& piece : pieces) {
    if (!take_prefix(level, piece.text)) return false;
    if (piece.value && !take_prefix(level, values[*piece.value])) return false;
  }
  return is_prefix || level.empty();
}

// A client that calls itself $SYS must not gain the broker's topics by that.
bool Pattern::is_void(ClientValues values) const {
  if (effect_ == Effect::deny || !fixed_key_.empty()) return false;
  if (starts_with_clients_text_ && values[*levels_[0].pieces[0].value].starts_with('$'))
    return true;
  return std::any_of(levels_.begin(), levels_.end(),
                     [&](const Level& level) { return level.has_failed(values); });
}

bool Pattern::matches(Bytes topic, ClientValues values) const {
  if (topic.starts_with('$') &&
      (levels_.empty() || (levels_[0].is_prefix && !levels_[0].has_failed(values)))) {
    return false;
  }
  std::size_t at = 0;
  for (const Level& level : levels_) {
    if (at > topic.size()) return false;
    const Bytes text = topic.substr(at, topic.find('/', at) - at);
    if (!level.matches(text, values) && (effect_ == Effect::allow || !level.has_failed(values)))
      return false;
    at += text.size() + 1;
  }
  return (is_open_ended_ || at > topic.size()) && !is_void(values);
}

std::optional<Key> Pattern::key_for(ClientValues values, std::string& scratch) const {
  if (!fixed_key_.empty()) return Key{fixed_key_};
  if (is_void(values) || levels_[0].has_failed(values)) return {};
  scratch.clear();
  for (const Level& level : levels_) {
    const bool has_failed = level.has_failed(values);
    for (const Piece& piece : has_failed ? std::span<const Piece>() : level.pieces) {
      scratch += piece.text;
      if (piece.value) scratch += values[*piece.value];
    }
    scratch.append(has_failed || level.is_prefix ? 1 : 0, Key::kAnyText) += '/';
  }
  if (is_open_ended_) scratch += Key::kAnyLevels;
  return Key{scratch};
}

}  // namespace switchyard::access
