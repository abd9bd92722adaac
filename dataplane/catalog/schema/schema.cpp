#include "dataplane/catalog/schema/schema.h"

#include <fmt/core.h>

#include <string>

#include "dataplane/catalog/schema/checker.h"
#include "dataplane/catalog/schema/compiler.h"

namespace switchyard::catalog {

Result<std::shared_ptr<const Schema>> Schema::compile(Bytes json, std::size_t readers,
                                                      Origin origin) {
  using namespace schemas;
  if (json.size() > kLongestSchema)
    return Error{fmt::format(": the schema is larger than {} KiB", kLongestSchema / kKiB)};
  auto rules = std::make_unique<Rules>();
  rules->text = json;
  json::JsonParser parser;
  std::size_t effort = 0;
  if (const auto fault = parser.parse(rules->text, rules->json, effort)) {
    ReasonString reason;
    explain(*fault, json, parser.failed_at(), reason << ": the schema");
    return Error{std::string(reason.text())};
  }
  const bool is_stored = origin == Origin::stored;
  Result<> compiled =
      Compiler(*rules, readers, is_stored ? Strictness::lenient : Strictness::strict).run();
  if (!compiled && is_stored) {
    rules->all.clear();
    rules->regexes.clear();
    compiled = Compiler(*rules, readers, Strictness::without_siblings).run();
  }
  if (!compiled) return compiled.error();
  // Enough for each pattern that RE2 runs to read all of the payload.
  for (const auto& [text, regex] : rules->regexes)
    rules->steps_of_a_byte += regex.pattern.re2_steps_of_a_byte();
  return std::make_shared<const Schema>(std::move(rules));
}

std::size_t Schema::most_steps(std::size_t payload_bytes, std::size_t steps_of_a_byte) {
  return std::min(schemas::kMostSteps, schemas::kStepsOfAPayload + steps_of_a_byte * payload_bytes);
}

std::size_t Schema::steps_of_a_byte() const { return rules_->steps_of_a_byte; }

Schema::Schema(std::unique_ptr<const Rules> rules) : rules_(std::move(rules)) {}
Schema::~Schema() = default;

struct Validator::State {
  std::size_t reader = 0;
  json::JsonParser parser;
  json::Json payload;
  schemas::Checker checker;
  std::string path;
};

Validator::Validator(std::size_t reader) : state_(std::make_unique<State>()) {
  static_assert(kOffShard == schemas::Checker::kSpareReader);
  state_->reader = reader;
  state_->path.reserve(2 * schemas::kLongestPath);
}

Validator::~Validator() = default;

bool Validator::accepts(const Schema& schema, Bytes payload, ReasonString& reason) {
  return run(schema, payload, SIZE_MAX, reason).value_or(false);
}

std::optional<Validator::Outcome> Validator::check_within(const Schema& schema, Bytes payload,
                                                          std::size_t steps) {
  ReasonString reason;
  const std::optional<bool> is_valid = run(schema, payload, steps, reason);
  if (!is_valid) return std::nullopt;
  return Outcome{*is_valid, reason};
}

// Nothing if `most_steps` ran out before the payload's own allowance did.
std::optional<bool> Validator::run(const Schema& schema, Bytes payload, std::size_t most_steps,
                                   ReasonString& reason) {
  using namespace schemas;
  constexpr std::size_t kStepsOfParsingAByte = 2;
  if (payload.size() > kLongestPayload) {
    reason << "the payload is too large to check: the limit is " << kLongestPayload / kMiB
           << " MiB";
    return false;
  }
  if (kStepsOfParsingAByte * payload.size() > most_steps) return std::nullopt;
  steps_ += kStepsOfParsingAByte * payload.size();
  std::size_t effort = 0;
  if (const auto fault = state_->parser.parse(payload, state_->payload, effort)) {
    explain(*fault, payload, state_->parser.failed_at(), reason << "the payload");
    return false;
  }

  const JsonValue root = state_->payload.root();
  std::size_t steps = Schema::most_steps(payload.size(), schema.steps_of_a_byte());
  if (state_->reader != kOffShard) steps = std::min(steps, kMostStepsOnAShard);
  const std::size_t granted = std::min(steps, most_steps);
  Checker& checker = state_->checker;
  checker.begin(granted, state_->reader);
  // Of a repeated key, one consumer reads the first value and another the last.
  const JsonValue repeat = checker.values().repeated_field(root);
  const bool fits = !repeat && checker.fits(schema.rules().root(), {root});
  steps_ += granted - std::max<std::int64_t>(checker.values().steps_left(), 0);
  if (repeat) {
    explain({Mismatch::Kind::repeated_field, {repeat}}, root, state_->path, reason);
    return false;
  }
  if (checker.has_given_up() && !checker.is_too_deep() && granted < steps) return std::nullopt;
  if (checker.is_too_deep()) {
    reason << "the payload is too deep to check: it takes more than " << kDeepestRules
           << " subschemas, one inside another";
  } else if (checker.has_given_up()) {
    reason << "the payload is too costly to check: it takes more than " << steps << " steps";
  } else if (!fits) {
    explain(checker.mismatch(), root, state_->path, reason);
  }
  return fits && !checker.has_given_up();
}

}  // namespace switchyard::catalog
