// Parsing a payload and checking it against a schema, and matching a pattern.
#include <benchmark/benchmark.h>

#include "dataplane/catalog/pattern/pattern.h"
#include "dataplane/catalog/schema/schema.h"

namespace switchyard::catalog {
namespace {

constexpr Bytes kReadingSchema = R"({
  "type": "object", "required": ["time", "celsius"],
  "properties": {
    "time": {"type": "integer"}, "celsius": {"type": "number", "minimum": -50, "maximum": 150},
    "state": {"enum": ["idle", "running", "fault"]}}})";
constexpr Bytes kReading = R"({"time":1767225600123,"celsius":81.25,"state":"running"})";

constexpr Bytes kShipSchema = R"({
  "type": "object", "required": ["id", "draught", "cargo"], "additionalProperties": false,
  "properties": {
    "id": {"type": "string", "pattern": "^imo[0-9]{7}$"},
    "name": {"type": "string", "maxLength": 64},
    "draught": {"type": "number", "exclusiveMinimum": 0},
    "pilot": {"anyOf": [{"type": "null"}, {"type": "string"}]},
    "cargo": {"type": "array", "items": {"$ref": "#/definitions/load"}}},
  "definitions": {"load": {
    "type": "object", "required": ["kind", "weight"],
    "properties": {
      "kind": {"enum": ["dry", "reefer", "tank"]}, "weight": {"type": "integer", "minimum": 0},
      "port": {"type": "string", "minLength": 5, "maxLength": 5}}}}})";

std::string ship_with(int loads) {
  std::string ship = R"({"id":"imo9321483","name":"Aurora","draught":14.5,"pilot":"p7","cargo":[)";
  for (int load = 0; load < loads; ++load)
    ship += R"({"kind":"reefer","port":"NLRTM","weight":)" + std::to_string(20'000 + load) + "},";
  ship.back() = ']';
  return ship + '}';
}

void check_schema(benchmark::State& state, Bytes text, Bytes payload) {
  auto schema = Schema::compile(text, 1);
  Validator validator(0);
  ReasonString reason;
  while (state.KeepRunning()) {
    if (!validator.accepts(**schema, payload, reason))
      return state.SkipWithError("the payload was refused");
  }
  state.counters["bytes"] = static_cast<double>(payload.size());
}
BENCHMARK_CAPTURE(check_schema, reading, kReadingSchema, kReading);
BENCHMARK_CAPTURE(check_schema, ship_4, kShipSchema, ship_with(4));
BENCHMARK_CAPTURE(check_schema, ship_200, kShipSchema, ship_with(200));

void match_pattern(benchmark::State& state, Bytes text) {
  auto pattern = Pattern::compile(text, Anchoring::whole, 1);
  while (state.KeepRunning()) {
    if (!pattern->matches("imo9321483", 0)) return state.SkipWithError("it did not match");
  }
}
BENCHMARK_CAPTURE(match_pattern, plain, "imo[0-9]{7}");
// The group and the flag change no match, but leave it to the DFA and to RE2.
BENCHMARK_CAPTURE(match_pattern, dfa, "(?:imo)[0-9]{7}");
BENCHMARK_CAPTURE(match_pattern, re2, "(?s)imo[0-9]{7}");

}  // namespace
}  // namespace switchyard::catalog
