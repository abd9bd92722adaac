#include <gtest/gtest.h>

#include "tests/support/compiled_schema.h"
#include "tests/support/heap.h"

namespace switchyard::catalog {
namespace {

using testing::chained_schema;
using testing::compiled_schema;
using testing::double_quoted;
using testing::numbered_list;

// Empty if the payload is accepted.
std::string schema_complaint(const std::string& schema, const std::string& payload) {
  static Validator validator(0);
  ReasonString reason;
  const bool accepts = validator.accepts(*compiled_schema(schema), double_quoted(payload), reason);
  EXPECT_EQ(accepts, reason.text().empty());
  return std::string(reason.text());
}

struct SchemaVerdicts {
  const char* schema;
  std::vector<const char*> good;
  std::vector<const char*> bad;
};

void expect_verdicts(std::initializer_list<SchemaVerdicts> rows) {
  for (const auto& [schema, good, bad] : rows) {
    for (const char* payload : good)
      EXPECT_EQ(schema_complaint(schema, payload), "") << schema << " " << payload;
    for (const char* payload : bad) {
      const std::string reason = schema_complaint(schema, payload);
      EXPECT_NE(reason, "") << schema << " " << payload;
      EXPECT_EQ(reason.find("not JSON"), std::string::npos) << payload;
    }
  }
}

TEST(Schema, ComparesNumbersExactly) {
  expect_verdicts({
      {"{`type`:`integer`}",
       {"1", "-0", "1.0", "1.5e1", "100e-2", "0e-9", "1e99999999999999999999"},
       {"1.5", "1e-1", "1.00000000000000000001", "1e-99999999999999999999", "`1`"}},
      {"{`minimum`:-1.5,`maximum`:9007199254740992}",
       {"-1.5", "-15e-1", "0", "9007199254740992", "`x`"},
       {"-1.50000000000000000001", "-2", "9007199254740993", "1e400", "-1E+400"}},
      {"{`exclusiveMinimum`:0,`exclusiveMaximum`:1}", {"1e-400", "0.99"}, {"0", "-0.0", "10e-1"}},
      {"{`multipleOf`:0.01}", {"0", "19.99", "-0.07", "1e308"}, {"0.001", "19.991"}},
      {"{`multipleOf`:1.5}", {"4.5", "3", "3e500"}, {"1", "4", "1e500", "0.15"}},
      {"{`multipleOf`:1024}", {"1e10", "1e999"}, {"1e9", "512"}},
      {"{`multipleOf`:999999999999999999}", {"1999999999999999998"}, {"1999999999999999999"}},
  });
}

TEST(Schema, ComparesValuesByMeaning) {
  expect_verdicts({
      {"{`enum`:[1,`a`,null,[0],{`x`:1,`y`:[]}]}",
       {"1.0", R"(`\u0061`)", "null", "[-0]", "{`y`:[], `x`:10e-1}"},
       {"true", "`1`", "`null`", "[false]", "[0,0]", "[]", "{`x`:1}", "{`x`:1,`y`:{}}"}},
      {"{`enum`:[]}", {}, {"1"}},
      {"{`enum`:[1,2],`const`:2}", {"2"}, {"1"}},
      {"{`enum`:[1,2],`const`:3}", {}, {"1", "3"}},
      {"{`uniqueItems`:true}",
       {"[]", "[0,false,`0`,[0],{`0`:0}]", "[[1,2],[2,1]]",
        "[1e99999999999999999998,1e99999999999999999999]"},
       {"[1,2,1.0]", "[{`a`:1,`b`:2},{`b`:2,`a`:1}]",
        "[10e99999999999999999998,1e99999999999999999999]"}},
      {"{`uniqueItems`:false}", {"[1,1]"}, {}},
  });
}

TEST(Schema, ReadsStringsAndPatternsAsEcmaScriptDoes) {
  expect_verdicts({
      {"{`minLength`:2,`maxLength`:3.0}",
       {"`ab`", "`ééé`", R"(`\ud83d\udea2\n`)", "7"},
       {"`a`", "`🚢`", "`abcd`"}},
      {"{`pattern`:`b+c`}", {"`abbcd`", "1"}, {"`ac`"}},
      {"{`pattern`:`^a.$`}", {"`aé`"}, {R"(`a\r`)", R"(`ab\n`)", R"(`a\u2028`)"}},
      {R"({`pattern`:`^\\s\\S$`})", {R"(`\u00a0x`)", R"(`\u000bé`)"}, {R"(` \ufeff`)", "`xx`"}},
      {R"({`pattern`:`^[\\s-x][^\\S]$`})", {"`- `", "`x `"}, {"`a `", "`xx`"}},
      {R"({`pattern`:`^\\u00e9\\ud83d\\udea2\\u{41}\\cJ$`})", {R"(`é🚢A\n`)"}, {"`é🚢A`"}},
      {R"({`pattern`:`^(?<n>[[:.]+)[^]\\.$|[]`})", {R"(`[:.\n.`)"}, {"`a:.`", "`::x`"}},
      {R"({`pattern`:`^\\p{Letter}\\P{Script=Greek}\\d$`})", {"`βb1`"}, {"`ββ1`", "`bb٣`"}},
      {"{`pattern`:`^.{1,1000}$`}", {"`x`"}, {"``"}},
      {"{`format`:`email`,`nullable`:false,`x-unit`:{`type`:7}}", {"`x`", "null"}, {}},
  });
}

TEST(Schema, ChecksObjectsAndArrays) {
  expect_verdicts({
      {"{`properties`:{`a`:{`type`:`null`},`b`:false},`required`:[`a`,`cc`,`a`]}",
       {"{`cc`:1,`a`:null,`d`:2}", "[]"},
       {"{`a`:null}", "{`a`:1,`cc`:1}", "{`a`:null,`cc`:1,`b`:1}"}},
      {"{`properties`:{`ab`:{`minimum`:1}},`patternProperties`:{`^a`:{`maximum`:2},`b`:true},"
       "`additionalProperties`:false}",
       {"{`ab`:1,`a`:0,`b`:9}"},
       {"{`ab`:0}", "{`ab`:3}", "{`c`:0}"}},
      {"{`required`:[`a`],`additionalProperties`:{`type`:`null`}}", {"{`a`:null}"}, {"{`a`:1}"}},
      {"{`minProperties`:1,`maxProperties`:1}", {"{``:1}"}, {"{}", "{`a`:1,`b`:1}"}},
      {"{`propertyNames`:{`anyOf`:[{`enum`:[`one`,1]},{`maxLength`:0}]}}",
       {"{`one`:[],``:2}"},
       {"{`1`:1}", "{`two`:`one`}"}},
      {"{`dependencies`:{`a`:[`b`],`c`:{`maxProperties`:1}}}",
       {"{`b`:1}", "{`a`:1,`b`:1}", "{`c`:1}"},
       {"{`a`:1}", "{`c`:1,`b`:1}"}},
      {"{`dependentRequired`:{`a`:[`b`]},`dependentSchemas`:{`c`:false}}",
       {"{`a`:1,`b`:1}"},
       {"{`a`:1}", "{`c`:1}"}},
      {"{`items`:{`const`:1},`additionalItems`:false,`minItems`:1,`maxItems`:2}",
       {"[1,1]", "{}"},
       {"[]", "[1,2]", "[1,1,1]"}},
      {"{`items`:[{`const`:1}],`additionalItems`:{`const`:2}}", {"[]", "[1,2]"}, {"[2]", "[1,1]"}},
      {"{`prefixItems`:[{`const`:1}],`items`:false}", {"[1]"}, {"[2]", "[1,1]"}},
      {"{`contains`:{`const`:1}}", {"[0,1]"}, {"[]", "[0]"}},
      {"{`contains`:{`const`:1},`minContains`:2,`maxContains`:3}",
       {"[1,0,1]"},
       {"[1]", "[1,1,1,1]"}},
      {"{`contains`:false,`minContains`:0,`maxItems`:1e30}", {"[1]"}, {}},
  });
}

TEST(Schema, CombinesAndRefers) {
  expect_verdicts({
      {"true", {"1"}, {}},
      {"false", {}, {"1"}},
      {"{`allOf`:[{`minimum`:1},{`maximum`:2}],`not`:{`const`:2}}", {"1"}, {"0", "2", "3"}},
      {"{`anyOf`:[{`minimum`:2},{`type`:`integer`}]}", {"1", "2", "2.5"}, {"1.5"}},
      {"{`oneOf`:[{`minimum`:2},{`type`:`integer`}]}", {"1", "2.5"}, {"1.5", "2"}},
      {"{`if`:{`minimum`:2},`then`:{`const`:3},`else`:{`const`:1}}", {"1", "3"}, {"0", "2"}},
      {"{`then`:false,`else`:false}", {"1"}, {}},
      {"{`type`:`array`,`items`:{`$ref`:`#`}}", {"[[],[[]]]"}, {"[[],[[1]]]"}},
      {"{`$ref`:`#/definitions/a~1b~0%25/x/1`,`definitions`:{`a/b~%`:{`x`:[0,{`const`:1}]}}}",
       {"1"},
       {"0"}},
      {"{`$ref`:`#/$defs/a`,`maximum`:1,`$defs`:{`a`:{`minimum`:1}}}", {"1"}, {"0", "2"}},
      {"{`$ref`:`#/$defs/n`,`maximum`:5,`$defs`:{`n`:{`type`:`integer`}}}", {"5"}, {"6", "0.5"}},
      {"{`items`:{`$ref`:`#/$defs/a`,`allOf`:[{`maximum`:1}]},`$defs`:{`a`:{`minimum`:1}}}",
       {"[1]"},
       {"[0]", "[2]"}},
      {"{`$schema`:`http://json-schema.org/schema#`,`$ref`:`#/$defs/a`,`maximum`:1,"
       "`$defs`:{`a`:true}}",
       {"1"},
       {"2"}},
      {"{`$schema`:`http://json-schema.org/draft-07/schema#`,`$ref`:`#/$defs/a`,`maximum`:1,"
       "`$defs`:{`a`:{`minimum`:1}}}",
       {"2"},
       {"0"}},
      {"{`$schema`:`https://json-schema.org/draft/2020-12/schema`,`$ref`:`#one`,`maximum`:1,"
       "`$defs`:{`a`:{`$anchor`:`one`,`minimum`:1}}}",
       {"1"},
       {"0", "2"}},
      {"{`$id`:`http://h.test/a/b.json`,`items`:{`$ref`:`../c/d.json#e`},`definitions`:{"
       "`d`:{`$id`:`/c/d.json`,`definitions`:{`e`:{`$id`:`#e`,`const`:1}}}}}",
       {"[1]"},
       {"[2]"}},
      {"{`items`:{`$id`:`Part`,`items`:[{`$ref`:`#/$defs/a`},{`$ref`:`#/$defs/b`}],"
       "`$defs`:{`a`:{`const`:1}}},`$defs`:{`a`:false,`b`:{`const`:2}}}",
       {"[[1,2]]"},
       {"[[2,2]]", "[[1,1]]"}},
  });
}

TEST(Schema, AComplaintNamesTheFieldAndTheCause) {
  const std::string long_key(300, 'k');
  const std::string rows[][3] = {
      {"{`properties`:{`cargo`:{`items`:{`properties`:{`weight`:{`type`:`number`}}}}}}",
       "{`id`:[1],`cargo`:[{},{`weight`:`x`}]}",
       "field /cargo/1/weight is `x`, which is not a number"},
      {"{`required`:[`id`,`draught`]}", "{`id`:1}", "field /draught is missing"},
      {"{`type`:[`null`,`integer`,`array`]}", "{}",
       "the payload is an object, which is not an array, an integer or null"},
      {"{`additionalProperties`:false}", R"({`a/~\n`:1})", "field /a~1~0? is not allowed"},
      {"{`additionalProperties`:false}", "{`" + long_key + "`:1}",
       "field /" + long_key.substr(0, 79) + "... is not allowed"},
      {"{`enum`:[`a`,2,3,4,5,6,7]}", "1",
       "the payload is 1, which is not one of `a`, 2, 3, 4, 5 and 2 more"},
      {"{`const`:true}", "false", "the payload is false, which is not true"},
      {"{`const`:[1]}", "[2]", "the payload is not a value that the schema lists"},
      {"{`exclusiveMinimum`:0.5}", "0", "the payload is 0, which is not more than 0.5"},
      {"{`maxLength`:1}", "`ab`", "the payload is `ab`, which has more than 1 character"},
      {"{`propertyNames`:{`pattern`:`^a`}}", "{`b`:1}",
       "the name of field /b is not of the pattern ^a"},
      {"{`minItems`:2}", "[]", "the payload has fewer than 2 items"},
      {"{`uniqueItems`:true}", "[1,2,1]", "field /2 is 1, which repeats an earlier item"},
      {"{`contains`:false}", "[1]", "the payload has fewer than 1 item that `contains` allows"},
      {"{`anyOf`:[{`type`:`null`},{`required`:[`a`]}]}", "{}", "field /a is missing"},
      {"{`anyOf`:[{`const`:1},{`const`:2}]}", "[]", "the payload fits none of the alternatives"},
      {"{`oneOf`:[true,{}]}", "[]", "the payload fits more than one alternative of `oneOf`"},
      {"{`not`:{}}", "[]", "the payload is ruled out by `not`"},
      {"{}", "{`a`:1,}", "the payload is not JSON (at byte 7)"},
      {"{}", "", "the payload is not JSON (it is empty)"},
      {"{}", "`\xff`", "the payload is not JSON (it is not UTF-8)"},
      {"{}", "[`a]",
       "the payload is not JSON (a string is not closed, or holds a control character)"},
  };
  for (const auto& [schema, payload, reason] : rows)
    EXPECT_EQ(schema_complaint(schema, payload), double_quoted(reason));
}

TEST(Schema, RefusesARepeatedKeyWhereverItIs) {
  const std::string many = numbered_list(100, "`@`:0");
  const std::string rows[][3] = {
      {"{`properties`:{`a`:{`const`:1}}}", "{`a`:1,`a`:2}", "field /a is there twice"},
      {"{`required`:[`a`,`b`]}", R"({`a`:1,`\u0061`:1})", "field /a is there twice"},
      {"{`not`:{`properties`:{`a`:{`const`:1}}}}", "{`a`:2,`a`:1}", "field /a is there twice"},
      {"true", "[0,{`x`:{``:1,`b`:1,``:1}}]", "field /1/x/ is there twice"},
      {"true", "{" + many + ",`3`:1}", "field /3 is there twice"},
      {"true", "{" + many + ",`x`:{`3`:1,`axb`:1,`ayb`:1}}", ""},
  };
  for (const auto& [schema, payload, reason] : rows)
    EXPECT_EQ(schema_complaint(schema, payload), reason);
}

TEST(Schema, RefusesWhatItCannotEnforce) {
  const std::string rows[][2] = {
      {"{`type`:}", ": the schema is not JSON (at byte 8)"},
      {"[]", ": a schema must be an object, true or false"},
      {"{`type`:`null`,`type`:`null`}", "/type: it is there twice"},
      {"{`properties`:{`a/b`:{`type`:[`null`,`int`]}}}", "/properties/a~1b/type/1: a type is"},
      {"{`type`:[]}", "/type: a type is"},
      {"{`definitions`:{`unused`:3}}", "/definitions/unused: a schema must be"},
      {"{`properties`:[]}", "/properties: it must be an object"},
      {"{`required`:true}", "/required: it must be an array of names"},
      {"{`dependencies`:{`a`:[1]}}", "/dependencies/a/0: it must be a string"},
      {"{`dependentRequired`:{`a`:{}}}", "/dependentRequired/a: it must be an array of names"},
      {"{`enum`:1}", "/enum: it must be an array"},
      {"{`exclusiveMinimum`:true}", "/exclusiveMinimum: it must be a number"},
      {"{`maximum`:1e1000001}", "/maximum: it has too many digits, or too large an exponent"},
      {"{`multipleOf`:0}", "/multipleOf: it must be above 0"},
      {"{`multipleOf`:1.000000000000000001}", "/multipleOf: it must be above 0, with at most 18"},
      {"{`minLength`:-1}", "/minLength: it must be an integer, 0 or more"},
      {"{`maxItems`:1.5}", "/maxItems: it must be an integer, 0 or more"},
      {"{`uniqueItems`:1}", "/uniqueItems: it must be true or false"},
      {"{`anyOf`:[]}", "/anyOf: it must hold at least one schema"},
      {"{`prefixItems`:[true],`items`:[true]}", "/items: beside `prefixItems` it is one schema"},
      {"{`pattern`:`(?=a)`}", "/pattern: it is not an RE2 pattern"},
      {R"({`patternProperties`:{`(a)\\1`:{}}})", R"(/patternProperties/(a)\1: it is not an RE2)"},
      {"{`unevaluatedProperties`:false}", "/unevaluatedProperties: it cannot be enforced"},
      {"{`$dynamicRef`:`#a`}", "/$dynamicRef: it cannot be enforced"},
      {"{`$schema`:`http://json-schema.org/draft-03/schema#`}", "/$schema: draft-03 has"},
      {"{`divisibleBy`:2}", "/divisibleBy: it is a keyword of draft-03; use `multipleOf`"},
      {"{`prefixItems`:[true],`additionalItems`:false}", "/additionalItems: it has no effect"},
      {"{`items`:{`maxLenght`:1}}", "/items/maxLenght: it is no keyword; write `maxLength`"},
      {"{`min_items`:1}", "/min_items: it is no keyword; write `minItems`"},
      {"{`Type`:`null`}", "/Type: it is no keyword; write `type`"},
      {"{`require`:[]}", "/require: it is no keyword; write `required`"},
      {"{`$ref`:`#/$defs/a`,`required`:true,`$defs`:{`a`:true}}", "/required: it must be an array"},
      {"{`$ref`:1}", "/$ref: it must be a string"},
      {"{`not`:{`$ref`:`other.json#/a`}}", "/not/$ref: it names another document"},
      {"{`$ref`:`#/definitions/a`}", "/$ref: the schema has nothing at the place"},
      {"{`$ref`:`a`,`$defs`:{`x`:{`$id`:`a`},`y`:{`$id`:`a`,`const`:1}}}", "/$ref: two subschemas"},
      {"{`$ref`:`#`}", ": `$ref` leads back here"},
      {"{`anyOf`:[true,{`not`:{`$ref`:`#`}}]}", "/anyOf/1/not: `$ref` leads back here"},
      {"{`title`:`" + std::string(256 * kKiB, 'x') + "`}", ": the schema is larger than 256 KiB"},
      {"{`allOf`:[" + numbered_list(8192, "{}") + "]}", "/allOf/8191: a schema has at most 8192"},
      {"{`required`:[" + numbered_list(4097, "`@`") + "]}", ": it names more than 4096 fields"},
      {"{`patternProperties`:{" + numbered_list(65, "`@`:{}") + "}}",
       "/patternProperties/64: a schema has at most 64 different patterns"},
      {"{`pattern`:`" + std::string(2049, 'x') + "`}", "/pattern: a pattern has at most 2048"},
      {"{`$id`:`" + std::string(2049, 'x') + "`}", "/$id: its URI is over 2048 bytes"},
  };
  for (const auto& [schema, error] : rows) {
    const auto compiled = Schema::compile(double_quoted(schema), 1);
    ASSERT_FALSE(compiled) << error;
    EXPECT_EQ(compiled.error().message.substr(0, error.size()), double_quoted(error));
  }
}

TEST(Schema, WhatIsStoredOpensThoughItCouldNotBeWritten) {
  const std::string target = ",`$defs`:{`a`:{`minimum`:1}}}";
  const std::pair<std::string, bool> rows[] = {
      {"{`$ref`:`#/$defs/a`,`maximum`:1,`max_length`:1" + target, false},
      {"{`$ref`:`#/$defs/a`,`required`:true" + target, true}};
  for (const auto& [text, takes_two] : rows) {
    auto schema = Schema::compile(double_quoted(text), 1, Schema::Origin::stored);
    ASSERT_TRUE(schema) << text;
    EXPECT_FALSE(Validator(0).check(**schema, "0").is_valid);
    EXPECT_EQ(Validator(0).check(**schema, "2").is_valid, takes_two);
  }
}

TEST(Schema, APatternThatOnlyRe2CanRunIsPaidForBeforeItRuns) {
  const auto schema = compiled_schema("{`pattern`:`a[ab]{70}c`}");
  const auto matching = [](std::size_t size) { return '"' + std::string(size, 'a') + "c\""; };
  Validator shard(0);
  Validator aside(Validator::kOffShard);
  EXPECT_TRUE(shard.check_within(*schema, matching(1000), 1'000'000)->is_valid);
  EXPECT_FALSE(shard.check_within(*schema, matching(100'000), 1'000'000));
  EXPECT_TRUE(aside.check(*schema, matching(kMiB)).is_valid);
  EXPECT_EQ(shard.check(*schema, matching(kMiB)).reason.text(),
            "the payload is too costly to check: it takes more than 16777216 steps");
  EXPECT_EQ(aside.check(*schema, matching(3 * kMiB)).reason.text(),
            "the payload is too costly to check: it takes more than 268435456 steps");
}

TEST(Schema, BoundsTheWorkOfOnePayload) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  const std::string doubling =
      chained_schema(60, "{`allOf`:[{`$ref`:`#/$defs/^`},{`$ref`:`#/$defs/^`}]}", "true");
  const std::string retrying =
      "{`anyOf`:[{`items`:{`$ref`:`#`},`maxItems`:0},{`items`:{`$ref`:`#`}}]}";
  const std::string costly = "the payload is too costly to check: it takes more than ";
  const std::string rows[][3] = {
      {doubling, "1", costly + "65600 steps"},
      {"{`not`:{`$ref`:`#/$defs/0`}," + doubling.substr(doubling.find("`$defs`")), "1",
       costly + "65600 steps"},
      {retrying, nested(8), ""},
      {retrying, nested(50), costly + "71936 steps"},
      {"{`uniqueItems`:true}", "[" + numbered_list(20'000, "[@]") + "]", ""},
      {"{`items`:{`enum`:[" + numbered_list(5000, "@") + "]}}",
       "[" + numbered_list(5000, "@") + "]", ""},
      {"{`items`:{`$ref`:`#`}}", nested(256), ""},
      {"true", nested(257), "the payload is more than 256 levels deep"},
      {chained_schema(1022, "{`$ref`:`#/$defs/^`}", "true"), "1", ""},
      {chained_schema(1023, "{`$ref`:`#/$defs/^`}", "true"), "1",
       "the payload is too deep to check: it takes more than 1024 subschemas, one inside another"},
      {"true", std::string(4 * kMiB + 1, '1'),
       "the payload is too large to check: the limit is 4 MiB"},
  };
  for (const auto& [schema, payload, reason] : rows)
    EXPECT_EQ(schema_complaint(schema, payload), reason);
}

TEST(Schema, AWarmValidatorTakesNoMoreMemory) {
  const auto schema = compiled_schema(
      "{`uniqueItems`:true,`items`:{`required`:[`a`],`properties`:{`a`:{`pattern`:`^x[0-9]+$`}}}}");
  const std::string items = double_quoted(numbered_list(50, "{`a`:`x@`}"));
  const std::string good = "[" + items + "]";
  const std::string bad = "[{}]";
  Validator validator(0);
  ReasonString reason;
  ASSERT_TRUE(validator.accepts(*schema, good, reason));
  const std::size_t warm = testing::heap_bytes();
  EXPECT_FALSE(validator.accepts(*schema, bad, reason));
  EXPECT_TRUE(validator.accepts(*schema, good, reason));
  EXPECT_EQ(testing::heap_bytes(), warm);
}

}  // namespace
}  // namespace switchyard::catalog
