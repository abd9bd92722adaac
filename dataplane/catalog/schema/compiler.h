// Reads a schema's JSON into rules. Any thread but a shard's.
#pragma once

#include "dataplane/catalog/schema/references.h"
#include "dataplane/catalog/schema/values.h"

namespace switchyard::catalog::schemas {

enum class Strictness : std::uint8_t {
  strict,            // It refuses a keyword that is surely meant to assert, and would be ignored.
  lenient,           // It ignores such a keyword.
  without_siblings,  // It also ignores what stands beside a `$ref`, unless the draft is a later
                     // one.
};

// What concerns the whole schema: it makes one rule of each subschema, and ties them together.
class Compiler {
 public:
  using Resource = RefResolver::Resource;

  // `rules` has its text and JSON, and gets the rest. An error is as that of Schema::compile.
  Compiler(Schema::Rules& rules, std::size_t readers, Strictness strictness);

  Result<> run();

  // After a fault these still give something that may be stored, though not used.
  const Rule* rule_of(JsonValue schema, Resource& outer);
  Rule& add_rule(JsonValue source);
  const SchemaRegex* regex_of(Bytes pattern, JsonValue place);
  // The first fault is the one that is kept.
  void refuse(JsonValue place, Bytes why);
  bool is_strict() const { return strictness_ == Strictness::strict; }
  bool has_failed() const { return error_.has_value(); }

 private:
  struct PendingRef {
    Rule* rule;
    JsonValue reference;
    Resource* resource;
  };

  Resource& identify(JsonValue schema, Resource& outer);
  void follow(const PendingRef& pending);
  void refuse_loops();

  Schema::Rules& rules_;
  std::size_t readers_;
  Strictness strictness_;
  RefResolver references_;
  bool is_later_draft_ = false;
  bool ignores_siblings_ = false;  // Of a `$ref`.
  std::map<std::size_t, const Rule*> by_offset_;
  std::deque<PendingRef> pending_refs_;
  std::optional<Error> error_;
};

// What concerns one subschema, which is an object: all its keywords but `$id` and `$ref`.
// Without `asserts`, only its definitions.
void read_keywords(Rule& rule, Compiler& compiler, Compiler::Resource& resource, bool asserts);

}  // namespace switchyard::catalog::schemas
