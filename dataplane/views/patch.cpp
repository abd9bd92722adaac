#include "dataplane/views/patch.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "dataplane/views/limits.h"

namespace switchyard::views {
namespace {

class OperationReader {
 public:
  OperationReader(Scanner& scanner, const Word& patch) : scanner_(scanner), patch_(patch) {}

  bool read(JsonValue object, Operation& operation) {
    using Kind = Operation::Kind;
    static constexpr auto kNames =
        std::to_array<Bytes>({"add", "remove", "replace", "move", "copy", "test"});
    if (!object.is_object()) return expected("an operation, which is an object", object);
    if (!has_distinct_keys(object)) return false;
    const JsonValue name = required(object, "op");
    if (!name) return false;
    const auto* known = std::ranges::find(kNames, name.text());
    if (known == kNames.end())
      return expected(R"("add", "remove", "replace", "move", "copy" or "test")", name);
    operation.kind = static_cast<Kind>(known - kNames.begin());

    if (!read_pointer(object, "path", operation.path)) return false;
    if (operation.kind == Kind::remove) return true;
    if (operation.kind != Kind::move && operation.kind != Kind::copy) {
      operation.value = required(object, "value");
      return static_cast<bool>(operation.value);
    }
    if (!read_pointer(object, "from", operation.from)) return false;
    const auto [in_from, in_path] =
        std::ranges::mismatch(operation.from.parts, operation.path.parts);
    if (operation.kind == Kind::move && in_from == operation.from.parts.end() &&
        in_path != operation.path.parts.end())
      return expected(R"(a "path" that is not inside "from")", required(object, "path"));
    return true;
  }

  std::size_t offset_of(JsonValue value) const { return patch_.offsets[value.offset()]; }

 private:
  bool expected(Bytes what, JsonValue at) {
    return scanner_.fail(offset_of(at), fmt::format("expected {}", what));
  }

  JsonValue required(JsonValue object, Bytes key) {
    std::size_t effort = 0;
    const JsonValue value = object.member(key, effort);
    if (!value) expected(fmt::format("\"{}\" in this operation", key), object);
    return value;
  }

  bool read_pointer(JsonValue object, Bytes key, Pointer& pointer) {
    const JsonValue value = required(object, key);
    if (!value) return false;
    if (!value.is_string()) return expected("a JSON pointer, which is a string", value);
    const std::optional<Pointer::Mistake> mistake = pointer.parse(value.text());
    return !mistake || expected(mistake->expected, value);
  }

  bool has_distinct_keys(JsonValue value) {
    std::set<Bytes> keys;
    for (const JsonValue child : value) {
      if (value.is_object() && !keys.insert(child.key()).second)
        return expected("each key once in an object", child);
      if (!has_distinct_keys(child)) return false;
    }
    return true;
  }

  Scanner& scanner_;
  const Word& patch_;
};

}  // namespace

bool Patch::read(Scanner& scanner) {
  const std::size_t start = scanner.skip_space();
  if (scanner.take_quote() == '\0') return scanner.expected("a JSON patch in quotes");
  scanner.rewind(start);
  const std::optional<Word> word = scanner.word("a JSON patch", Scanner::Escapes::outer);
  if (!word) return false;

  text_ = word->text;
  JsonParser parser;
  std::size_t effort = 0;
  if (const std::optional<json::Fault> failure = parser.parse(text_, json_, effort)) {
    return scanner.expected(failure == json::Fault::too_deep
                                ? fmt::format("JSON at most {} deep", kDeepestJson)
                                : "valid JSON",
                            word->offsets[parser.failed_at()]);
  }
  OperationReader reader(scanner, *word);
  if (!json_.root().is_array())
    return scanner.expected("an array of operations", reader.offset_of(json_.root()));
  for (const JsonValue object : json_.root()) {
    if (operations_.size() == kMostOperations)
      return scanner.fail(reader.offset_of(object),
                          fmt::format("expected at most {} operations", kMostOperations));
    if (!reader.read(object, operations_.emplace_back())) return false;
  }
  return true;
}

}  // namespace switchyard::views
