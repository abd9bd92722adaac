#include <gtest/gtest.h>

#include <algorithm>

#include "dataplane/catalog/schema/compatibility.h"
#include "tests/support/compiled_schema.h"
#include "tests/support/seeds.h"

namespace switchyard::catalog {
namespace {

using testing::chained_schema;
using testing::compiled_schema;

// "POINTER: REASON", with backticks for quotes. Empty if there is none.
std::string break_between(const std::string& before, const std::string& after) {
  const auto found =
      first_incompatibility(compiled_schema(before).get(), compiled_schema(after).get());
  std::string text = found ? found->pointer + ": " + found->reason : "";
  std::ranges::replace(text, '"', '`');
  return text;
}

std::string tagged_object(const std::string& tag, const std::string& size) {
  return "{`type`:`object`,`required`:[`kind`],`properties`:{`kind`:{`const`:`" + tag +
         "`},`size`:{`type`:`" + size + "`}}}";
}

std::string tree_of(const std::string& leaf) {
  return "{`properties`:{`kids`:{`items`:{`$ref`:`#`}},`leaf`:{`type`:`" + leaf + "`}}}";
}

TEST(SchemaChange, LooseningIsABreakAndTighteningIsNot) {
  const std::string ship = tagged_object("ship", "integer");
  const std::string tug = tagged_object("tug", "string");
  // The tighter, the looser, and the break from the one to the other.
  const std::string rows[][3] = {
      {"{`required`:[`a`,`b`]}", "{`required`:[`a`]}", "/required: `b` is no longer required"},
      {"{`items`:{`required`:[`a`]}}", "{`items`:{}}", "/items: `a` is no longer required"},
      {"{`type`:`integer`}", "{`type`:`number`}",
       "/type: what was an integer may now be a fraction"},
      {"{`type`:`string`}", "{`type`:[`string`,`null`]}",
       "/type: what was a string may now be null"},
      {"{`type`:`string`}", "true", ": what was a string may now be anything"},
      {"false", "{`type`:`null`}", "/type: a value is now allowed where none was"},
      {"{`enum`:[`a`]}", "{`enum`:[`a`,`b`,`c`]}", "/enum/1: `b` is now allowed"},
      {"{`const`:`a`}", "{`type`:`string`}", ": values other than those listed are now allowed"},
      {"{`minimum`:1}", "{`minimum`:0.5}", "/minimum: `minimum` was 1, and is now looser or gone"},
      {"{`exclusiveMaximum`:1}", "{`maximum`:1}",
       ": `exclusiveMaximum` was 1, and is now looser or gone"},
      {"{`multipleOf`:0.2}", "{`multipleOf`:0.1}",
       "/multipleOf: `multipleOf` was 0.2, and is now looser or gone"},
      {"{`maxLength`:3}", "{}", ": `maxLength` was 3, and is now looser or gone"},
      {"{`minItems`:2}", "{`minItems`:1}",
       "/minItems: `minItems` was 2, and is now looser or gone"},
      {"{`uniqueItems`:true}", "{`uniqueItems`:false}", "/uniqueItems: items may now repeat"},
      {"{`items`:[true,{`const`:1}]}", "{`items`:[true]}", ": item 1 may now be anything"},
      {"{`contains`:{`const`:1}}", "{`contains`:{`minimum`:0}}",
       "/contains: what `contains` asked for may no longer hold"},
      {"{`properties`:{`a`:{`type`:`null`},`b`:true}}", "{`properties`:{`b`:true}}",
       "/properties: `a` is no longer described, so it may be anything"},
      {"{`additionalProperties`:false}", "{}", ": fields that were not listed are now allowed"},
      {"{`additionalProperties`:false}", "{`properties`:{`a`:{}},`additionalProperties`:false}",
       "/properties/a: `a` is now allowed, and the old schema forbade it"},
      {"{`additionalProperties`:{`const`:1}}", "{}",
       ": fields that are not listed may now be anything"},
      {"{`patternProperties`:{`^a`:{`const`:1}}}", "{`patternProperties`:{`^a`:{`enum`:[1,2]}}}",
       "/patternProperties/^a/enum/1: 2 is now allowed"},
      {"{`propertyNames`:{`maxLength`:1}}", "{`propertyNames`:{`maxLength`:2}}",
       "/propertyNames: fields may now have names that they could not"},
      {"{`dependencies`:{`a`:[`b`]}}", "{`dependencies`:{`a`:[]}}",
       "/dependencies/a: where `a` is present, `b` is no longer required"},
      {"{`not`:{`enum`:[1,2]}}", "{`not`:{`const`:1}}",
       "/not: what `not` ruled out may now be allowed"},
      {"{`if`:{`minimum`:1},`then`:{`maximum`:2}}", "{`if`:{`minimum`:1},`then`:{`maximum`:3}}",
       "/then/maximum: `maximum` was 2, and is now looser or gone"},
      {"{`anyOf`:[{`type`:`null`},{`type`:`string`}]}",
       "{`anyOf`:[{`type`:`null`},{`type`:`array`},{`type`:`string`}]}",
       "/anyOf/1: it may allow what no alternative of the old `anyOf` did"},
      {"{`oneOf`:[" + ship + "]}", "{`oneOf`:[" + ship + "," + tug + "]}",
       "/oneOf/1: it may allow what no alternative of the old `oneOf` did"},
      {"{`oneOf`:[" + ship + "," + tug + "]}",
       "{`oneOf`:[" + tug + "," + tagged_object("ship", "number") + "]}",
       "/oneOf/1/properties/size/type: what was an integer may now be a fraction"},
      {tree_of("integer"), tree_of("number"),
       "/properties/leaf/type: what was an integer may now be a fraction"},
      {"{`items`:{`const`:1}}", "{`items`:{`$ref`:`#/$defs/a`},`$defs`:{`a`:{`enum`:[1,2]}}}",
       "/$defs/a/enum/1: 2 is now allowed"},
  };
  for (const auto& [tight, loose, found] : rows) {
    EXPECT_EQ(break_between(tight, loose), found) << tight;
    EXPECT_EQ(break_between(loose, tight), "") << loose;
  }
}

TEST(SchemaChange, RewordingIsNoBreak) {
  const std::string rows[][2] = {
      {"{`title`:`a`,`format`:`date`,`pattern`:`x`}", "{`pattern`:`x`,`description`:`b`}"},
      {"{`enum`:[1,`a`],`required`:[`a`,`b`]}", "{`required`:[`b`,`a`],`enum`:[`a`,1.0]}"},
      {"{`type`:[`string`,`null`]}", "{`oneOf`:[{`type`:`null`},{`type`:`string`}]}"},
      {"{`allOf`:[{`minimum`:1},{`maximum`:2}]}", "{`minimum`:1.0,`maximum`:2}"},
      {"{`oneOf`:[{`minimum`:1},{`maximum`:2}]}", "{`oneOf`:[{`maximum`:2},{`minimum`:1}]}"},
      {"{`items`:[true],`additionalItems`:false}", "{`maxItems`:1}"},
      {"{`dependencies`:{`a`:[`b`]}}", "{`dependentSchemas`:{`a`:{`required`:[`b`]}}}"},
      {"{`type`:`array`,`items`:{`$ref`:`#`}}",
       "{`type`:`array`,`items`:{`allOf`:[{`type`:`array`,`items`:{`$ref`:`#`}}]}}"},
      {chained_schema(1000, "{`items`:{`$ref`:`#/$defs/^`}}", "{}"),
       chained_schema(1000, "{`items`:{`$ref`:`#/$defs/^`}}", "{`title`:`x`}")},
  };
  for (const auto& [one, other] : rows) {
    EXPECT_EQ(break_between(one, other), "") << one;
    EXPECT_EQ(break_between(other, one), "") << other;
  }
}

TEST(SchemaChange, WhatItCannotTellIsABreak) {
  const std::string rows[][3] = {
      {"{`pattern`:`a+`}", "{`pattern`:`a`}",
       "/pattern: the pattern `a+` is changed or gone, so other strings may be allowed"},
      {"{`if`:{`minimum`:1},`then`:false}", "{`if`:{`minimum`:0},`then`:false}",
       "/if: `if` is changed or gone, so what it asked for may not hold"},
      {"{`oneOf`:[{`minimum`:1},{`maximum`:2}]}", "{`type`:`integer`,`minimum`:3}",
       ": it may allow what fitted two alternatives of the old `oneOf`"},
      {chained_schema(200, "{`items`:{`$ref`:`#/$defs/^`}}", "{`minimum`:1}"),
       chained_schema(200, "{`items`:{`$ref`:`#/$defs/^`}}", "{`minimum`:2}"),
       ": the schemas are too intricate to compare, so the change may be a break"},
  };
  for (const auto& [before, after, found] : rows) EXPECT_EQ(break_between(before, after), found);
}

// While `a` is assumed, `b` is proved. The first alternative then fails, and takes `b` with it.
TEST(SchemaChange, AProofFallsWithItsAssumption) {
  const auto schema = [](const std::string& type, const std::string& first) {
    return "{`properties`:{`p`:" + first + ",`q`:{`$ref`:`#/$defs/b`}},`$defs`:{" +
           "`a`:{`properties`:{`x`:{`items`:{`$ref`:`#/$defs/b`}},`y`:{`type`:`" + type + "`}}}," +
           "`b`:{`items`:{`$ref`:`#/$defs/a`}}}}";
  };
  EXPECT_EQ(break_between(schema("integer", "{`anyOf`:[{`$ref`:`#/$defs/a`},true]}"),
                          schema("number", "{`$ref`:`#/$defs/a`}")),
            "/$defs/a/properties/y/type: what was an integer may now be a fraction");
}

TEST(SchemaChange, NoSchemaAllowsMoreThanAnySchema) {
  const auto any_json = compiled_schema("true");
  EXPECT_FALSE(first_incompatibility(nullptr, nullptr));
  EXPECT_FALSE(first_incompatibility(nullptr, any_json.get()));
  EXPECT_EQ(first_incompatibility(any_json.get(), nullptr).value_or(Incompatibility{}).reason,
            "the schema is removed, so any payload is allowed");
}

TEST(SchemaChange, WithoutABreakTheOldSchemaAcceptsWhatTheNewDoes) {
  Validator validator(0);
  ReasonString reason;
  testing::for_each_seed(8, [&](testing::Random& random) {
    std::vector<std::string> payloads;
    while (payloads.size() < 100) payloads.push_back(testing::random_payload(random, 2));
    std::size_t breaks = 0;
    std::size_t witnesses = 0;
    for (int round = 0; round < 50; ++round) {
      testing::RandomSchema schema(random, 2);
      const std::string old_text = schema.text();
      for (std::size_t count = random.between(1, 3); count > 0; --count) schema.change(random, 2);
      const auto before = compiled_schema(old_text);
      const auto after = compiled_schema(schema.text());
      ASSERT_FALSE(first_incompatibility(before.get(), compiled_schema(old_text + " ").get()))
          << old_text;
      if (first_incompatibility(before.get(), after.get())) {
        ++breaks;
        continue;
      }
      for (const std::string& payload : payloads) {
        if (!validator.accepts(*after, payload, reason)) continue;
        ++witnesses;
        ASSERT_TRUE(validator.accepts(*before, payload, reason)) << old_text << "\n"
                                                                 << schema.text() << "\n"
                                                                 << payload;
      }
    }
    EXPECT_GT(breaks, 0);
    EXPECT_GT(witnesses, 0);
  });
}

}  // namespace
}  // namespace switchyard::catalog
