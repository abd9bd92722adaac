#include "dataplane/catalog/schema.h"

#include "dataplane/catalog/schema_checker.h"
#include "dataplane/catalog/schema_compiler.h"

namespace switchyard::catalog {

Result<std::shared_ptr<const Schema>> Schema::compile(Bytes json, std::size_t readers) {
  auto rules = std::make_unique<Rules>();
  if (Result<> compiled = schemas::compile(json, readers, *rules); !compiled)
    return compiled.error();
  return std::make_shared<const Schema>(std::move(rules));
}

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
  state_->reader = reader;
  state_->path.reserve(2 * schemas::kLongestPath);
}

Validator::~Validator() = default;

bool Validator::accepts(const Schema& schema, Bytes payload, Complaint& complaint) {
  using namespace schemas;
  if (payload.size() > kLongestPayload) {
    complaint << "the payload is too large to check: the limit is " << kLongestPayload / kMiB
              << " MiB";
    return false;
  }
  std::size_t effort = 0;
  if (const auto fault = state_->parser.parse(payload, state_->payload, effort)) {
    explain(*fault, payload, state_->parser.failed_at(), complaint << "the payload");
    return false;
  }

  const JsonValue root = state_->payload.root();
  const std::size_t steps = std::min(kMostSteps, kStepsOfAPayload + kStepsOfAByte * payload.size());
  Checker& checker = state_->checker;
  checker.begin(steps, state_->reader);
  // Of a repeated key, one consumer reads the first value and another the last.
  if (const JsonValue repeat = checker.values().repeated_field(root)) {
    explain({Failure::Kind::repeated_field, {repeat}}, root, state_->path, complaint);
    return false;
  }
  const bool fits = checker.fits(schema.rules().root(), {root});
  if (checker.is_too_deep()) {
    complaint << "the payload is too deep to check: it takes more than " << kDeepestRules
              << " subschemas, one inside another";
  } else if (checker.has_given_up()) {
    complaint << "the payload is too costly to check: it takes more than " << steps << " steps";
  } else if (!fits) {
    explain(checker.failure(), root, state_->path, complaint);
  }
  return fits && !checker.has_given_up();
}

}  // namespace switchyard::catalog
