#include "dataplane/catalog/schema/schema.h"

#include "dataplane/catalog/schema/checker.h"
#include "dataplane/catalog/schema/compiler.h"

namespace switchyard::catalog {

Result<std::shared_ptr<const Schema>> Schema::compile(Bytes json, std::size_t readers,
                                                      Origin origin) {
  using schemas::Strictness;
  auto rules = std::make_unique<Rules>();
  const bool is_stored = origin == Origin::stored;
  Result<> compiled =
      schemas::compile(json, readers, is_stored ? Strictness::lenient : Strictness::strict, *rules);
  if (!compiled && is_stored) {
    rules = std::make_unique<Rules>();
    compiled = schemas::compile(json, readers, Strictness::without_siblings, *rules);
  }
  if (!compiled) return compiled.error();
  // Enough for each pattern that RE2 runs to read all of the payload.
  for (const auto& [text, expression] : rules->expressions)
    rules->steps_of_a_byte += expression.pattern.re2_steps_of_a_byte();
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
  struct {
    const Schema* schema = nullptr;
    Bytes payload;
    Outcome outcome;
  } remembered;
};

Validator::Validator(std::size_t reader) : state_(std::make_unique<State>()) {
  static_assert(kOffShard == schemas::Checker::kSpareReader);
  state_->reader = reader;
  state_->path.reserve(2 * schemas::kLongestPath);
}

Validator::~Validator() = default;

void Validator::remember(const Schema& schema, Bytes payload, const Outcome& outcome) {
  state_->remembered = {&schema, payload, outcome};
}

void Validator::forget() { state_->remembered.schema = nullptr; }

bool Validator::accepts(const Schema& schema, Bytes payload, ReasonString& reason) {
  const auto& remembered = state_->remembered;
  if (remembered.schema != &schema || remembered.payload != payload)
    return run(schema, payload, SIZE_MAX, reason).value_or(false);
  reason << remembered.outcome.reason.text();
  return remembered.outcome.is_valid;
}

Validator::Outcome Validator::check(const Schema& schema, Bytes payload) {
  Outcome outcome;
  outcome.is_valid = accepts(schema, payload, outcome.reason);
  return outcome;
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
    explain({Failure::Kind::repeated_field, {repeat}}, root, state_->path, reason);
    return false;
  }
  if (checker.has_given_up() && !checker.is_too_deep() && granted < steps) return std::nullopt;
  if (checker.is_too_deep()) {
    reason << "the payload is too deep to check: it takes more than " << kDeepestRules
           << " subschemas, one inside another";
  } else if (checker.has_given_up()) {
    reason << "the payload is too costly to check: it takes more than " << steps << " steps";
  } else if (!fits) {
    explain(checker.failure(), root, state_->path, reason);
  }
  return fits && !checker.has_given_up();
}

}  // namespace switchyard::catalog
