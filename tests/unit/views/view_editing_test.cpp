#include <gmock/gmock.h>

#include "tests/support/view_steps.h"

namespace switchyard::views {
namespace {

using testing::nested_arrays;
using testing::repeated;
using testing::steps_of;
using testing::ViewSteps;

// A backtick stands for a double quote, which keeps the tables readable.
std::string with_quotes(std::string text) {
  std::ranges::replace(text, '`', '"');
  return text;
}

// The payload that the clauses give, or the name of the skip.
std::string edited(const std::string& clauses, const std::string& payload, Bounds bounds = {}) {
  const testing::RetainedValues retained = {{"rates", R"( {"eur":1.10,"all":[1]} )"},
                                            {"by/t/7", "70"},
                                            {"by/a-b", "8"},
                                            {"text", "plain"},
                                            {"deep", nested_arrays(256)},
                                            {"deeper", nested_arrays(257)},
                                            {"$SYS/load", "3"}};
  const ViewSteps steps =
      steps_of("x " + with_quotes(clauses), with_quotes(payload), retained, bounds);
  EXPECT_EQ(steps.size(), 1);
  return steps.at(0).starts_with("x = ") ? steps[0].substr(4) : steps[0];
}

std::string patched(const std::string& operations, const std::string& payload, Bounds bounds = {}) {
  return edited("patch '[" + operations + "]'", payload, bounds);
}

TEST(ViewPatch, AppliesEachOperationOfRfc6902) {
  const std::string fails = "patch_failed";
  const std::tuple<std::string, std::string, std::string> rows[] = {
      {" [1, 2] ", "", " [1, 2] "},
      {"{`a`:1}", "{`op`:`add`,`path`:`/b`,`value`:[ 2.50 ],`note`:0}", "{`a`:1,`b`:[ 2.50 ]}"},
      {"{`a`:1,`b`:1e999}", "{`op`:`add`,`path`:`/a`,`value`:null}", "{`a`:null,`b`:1e999}"},
      {"{}", "{`op`:`add`,`path`:`/~0~1\\`\\n`,`value`:`it\\'s`}", "{`~/\\`\\u000a`:`it's`}"},
      {"{}", R"({`op`:`add`,`path`:`/-`,`value`:`\\\\`})", R"({`-`:`\\`})"},
      {"[1,2]", "{`op`:`add`,`path`:`/0`,`value`:9}", "[9,1,2]"},
      {"[1,2]", "{`op`:`add`,`path`:`/1`,`value`:9}", "[1,9,2]"},
      {"[1,2]", "{`op`:`add`,`path`:`/2`,`value`:9}", "[1,2,9]"},
      {"[[]]", "{`op`:`add`,`path`:`/0/-`,`value`:[9]}", "[[[9]]]"},
      {"1", "{`op`:`add`,`path`:``,`value`:{}}", "{}"},
      {"[1,2]", "{`op`:`add`,`path`:`/3`,`value`:9}", fails},
      {"[1,2]", "{`op`:`add`,`path`:`/01`,`value`:9}", fails},
      {"[1,2]", "{`op`:`add`,`path`:`/a`,`value`:9}", fails},
      {"[[]]", "{`op`:`add`,`path`:`/-/0`,`value`:9}", fails},
      {"{}", "{`op`:`add`,`path`:`/a/b`,`value`:9}", fails},
      {"{`a`:1}", "{`op`:`add`,`path`:`/a/b`,`value`:9}", fails},

      {"{`a`:1, `b`:2}", "{`op`:`remove`,`path`:`/a`}", "{`b`:2}"},
      {"{`a`:{`b`:2}}", "{`op`:`remove`,`path`:`/a/b`}", "{`a`:{}}"},
      {"[1,2,3]", "{`op`:`remove`,`path`:`/1`},{`op`:`remove`,`path`:`/1`}", "[1]"},
      {"[1]", "{`op`:`remove`,`path`:`/1`}", fails},
      {"[1]", "{`op`:`remove`,`path`:`/-`}", fails},
      {"{}", "{`op`:`remove`,`path`:`/a`}", fails},
      {"{}", "{`op`:`remove`,`path`:``}", fails},

      {"{`a`:[1,2]}", "{`op`:`replace`,`path`:`/a/1`,`value`:`x`}", "{`a`:[1,`x`]}"},
      {"{`a`:1}", "{`op`:`replace`,`path`:``,`value`:2}", "2"},
      {"{}", "{`op`:`replace`,`path`:`/a`,`value`:2}", fails},
      {"[]", "{`op`:`replace`,`path`:`/0`,`value`:2}", fails},

      {"{`a`:{`b`:1},`c`:{}}", "{`op`:`move`,`from`:`/a/b`,`path`:`/c/d`}", "{`a`:{},`c`:{`d`:1}}"},
      {"[1,2,3,4]", "{`op`:`move`,`from`:`/0`,`path`:`/2`}", "[2,3,1,4]"},
      {"{`a`:{`b`:1}}", "{`op`:`move`,`from`:`/a/b`,`path`:`/a`}", "{`a`:1}"},
      {"{`a`:[1]}", "{`op`:`move`,`from`:`/a`,`path`:``}", "[1]"},
      {"{`a`:1,`b`:2}", "{`op`:`move`,`from`:`/a`,`path`:`/a`}", "{`a`:1,`b`:2}"},
      {"{}", "{`op`:`move`,`from`:`/a`,`path`:`/a`}", fails},
      {"[1,2]", "{`op`:`move`,`from`:`/0`,`path`:`/2`}", fails},

      {"{`a`:[1]}", "{`op`:`copy`,`from`:`/a`,`path`:`/a/0`}", "{`a`:[[1],1]}"},
      {"{`a`:[]}", "{`op`:`copy`,`from`:`/a`,`path`:`/b`},{`op`:`add`,`path`:`/b/0`,`value`:1}",
       "{`a`:[],`b`:[1]}"},
      {"{}", "{`op`:`copy`,`from`:`/a`,`path`:`/b`}", fails},

      {"{}", "{`op`:`test`,`path`:`/a`,`value`:null}", fails},
      {"{}", "{`op`:`add`,`path`:`/a`,`value`:1},{`op`:`test`,`path`:`/a`,`value`:2}", fails},

      // A repeated key cannot carry a value past the patch.
      {"{`a`:1,`b`:2,`\\u0061`:3}", "{`op`:`remove`,`path`:`/a`}", "{`b`:2}"},
      {"{`a`:{`b`:1},`a`:{`b`:2}}", "{`op`:`replace`,`path`:`/a/b`,`value`:0}", "{`a`:{`b`:0}}"},
  };
  for (const auto& [payload, operations, result] : rows)
    EXPECT_EQ(patched(operations, payload), with_quotes(result)) << operations;
}

TEST(ViewPatch, TestsByValue) {
  const std::tuple<std::string, std::string, bool> rows[] = {
      {"1", "1.000", true},
      {"100", "1E+2", true},
      {"0.015", "15e-3", true},
      {"10.5", "0.105e02", true},
      {"-0", "0.0e7", true},
      {"1e400", "10e399", true},
      {"1e100000000000000000000", "10e99999999999999999999", true},
      {"1e100000000000000000000", "1e100000000000000000001", false},
      {"1e100000000000000000000", "1e-100000000000000000000", false},
      {"9007199254740993", "9007199254740992", false},
      {"1", "-1", false},
      {"1", "10", false},
      {"0", "0.1", false},
      {"10", "`10`", false},
      {"null", "`null`", false},
      {"null", "false", false},
      {"true", "true", true},
      {"`\\u00e9\\/`", "`é/`", true},
      {"`a`", "`A`", false},
      {"[1,[2]]", "[ 1.0, [2e0] ]", true},
      {"[1,2]", "[2,1]", false},
      {"[1]", "[1,1]", false},
      {"[]", "{}", false},
      {"[]", "`[]`", false},
      {"{`a`:1,`b`:{`c`:2,`d`:3}}", "{`b`:{`d`:3,`c`:2},`\\u0061`:1}", true},
      {"{`a`:1}", "{`a`:1,`b`:1}", false},
      {"{`a`:1}", "{`b`:1}", false},
      {"{`a`:1}", "{`a`:2}", false},
  };
  for (const auto& [one, other, equal] : rows) {
    for (const auto& [payload, value] : {std::pair{one, other}, {other, one}}) {
      EXPECT_EQ(patched("{`op`:`test`,`path`:``,`value`:" + value + "}", payload),
                equal ? with_quotes(payload) : "patch_failed")
          << payload << " " << value;
    }
  }
}

TEST(ViewPatch, StaysWithinTheSizeAndTheDepth) {
  const std::string doubling = "{`op`:`copy`,`from`:``,`path`:`/-`}";
  EXPECT_EQ(patched(doubling, "[1]", {.payload_bytes = 7}), "[1,[1]]");
  EXPECT_EQ(patched(doubling, "[1]", {.payload_bytes = 6}), "too_large");
  EXPECT_EQ(patched(repeated(doubling, 128, ","), "[1]"), "too_large");
  EXPECT_THAT(patched(doubling, nested_arrays(255)), ::testing::StartsWith("[[["));
  EXPECT_EQ(patched(doubling, nested_arrays(256)), "too_deep");
}

TEST(ViewPatch, ActsOnEachChildAfterItsTopicIsMade) {
  EXPECT_EQ(
      steps_of(with_quotes("<expand(,/id)> patch '[{`op`:`test`,`path`:`/on`,`value`:true}]' "
                           "patch '[{`op`:`move`,`from`:`/id`,`path`:`/was`}]' as <value(/was)>"),
               with_quotes("[{`id`:5,`on`:false},{`id`:5,`on`:true},{`id`:5,`on`:true}]")),
      (ViewSteps{"patch_failed", "5 = 5", "duplicate_topic"}));
}

TEST(ViewInsert, PutsARetainedValueOrTheDefaultInPlace) {
  const std::tuple<std::string, std::string, std::string> rows[] = {
      {"{}", "insert rates at /r", "{`r`:{`eur`:1.10,`all`:[1]}}"},
      {"{`r`:0}", "INSERT 'rates' KEY '/eur' AT `/r`", "{`r`:1.10}"},
      {"[1,2]", "insert rates key /eur at /0", "[1.10,2]"},
      {"[1,2]", "insert rates key /eur at /2", "[1,2,1.10]"},
      {"[1,2]", "insert rates key /eur at /-", "[1,2,1.10]"},
      {"0", "insert rates key /all at ''", "[1]"},
      {"[7]", "insert by/<path(1,1)>/<scalar(/0)> at /-", "[7,70]"},
      {"[`a/b`]", "insert by/<scalar(/0)> at /0 separator '-'", "[8]"},
      // No place, or nothing to put there.
      {"[1, 2]", "insert rates at /3", "[1, 2]"},
      {"{ }", "insert rates at /a/b", "{ }"},
      {"1", "insert rates at /a", "1"},
      {"{ }", "insert none at /a", "{ }"},
      {"{ }", "insert rates key /usd at /a", "{ }"},
      {"[]", "insert none at /- default `un\\`known`", "[`un\\`known`]"},
      {"[]", "insert rates key /usd at /- default -1.50", "[-1.50]"},
      {"[]", "insert rates key /eur at /- default 0", "[1.10]"},
      {"[]", "insert <scalar(/0)> at /- default null", "[null]"},
      {"[]", "insert <path(3)> at /- default '0'", "[`0`]"},
      {"[]", "insert none at /- default n/a", "[`n/a`]"},
      {"[]", "insert none at /- default {`a`: [`\\`]`]} as <value(/0/a)>", "[`\\`]`]"},
      {"[]", "insert $SYS/load at /-", "[3]"},
      {"[`$SYS/load`]", "insert <scalar(/0)> at /0 default 0", "[0]"},
      {"[]", "insert text at /- default 0", "not_json"},
      {"[]", "insert deep key /0 at /- as <value(/1)>", "null"},
      {"[]", "insert deep at /-", "too_deep"},
      {"[]", "insert deeper key /0/0/0 at /-", "too_deep"},
      // In the order written.
      {"[]",
       "patch '[{`op`:`add`,`path`:`/0`,`value`:7}]' insert by/t/<scalar(/0)> at /- "
       "insert rates key /eur at /- patch '[{`op`:`remove`,`path`:`/0`}]'",
       "[70,1.10]"},
  };
  for (const auto& [payload, clauses, result] : rows)
    EXPECT_EQ(edited(clauses, payload), with_quotes(result)) << clauses;
  EXPECT_EQ(edited("insert by/t/7 at /-", "[]", {.payload_bytes = 4}), "[70]");
  EXPECT_EQ(edited("insert by/t/7 at /-", "[]", {.payload_bytes = 3}), "too_large");
}

TEST(ViewInsert, ReadsForEachChildAndAfreshForEachMessage) {
  const auto view = testing::compiled_view("map a to <expand()> insert <scalar()> at ''");
  Mapper mapper;
  mapper.load("a", R"(["p","p","q","r","r","p"])");
  EXPECT_EQ(steps_of(mapper, *view, {{"p", "1"}, {"r", "?"}}),
            (ViewSteps{"0 = 1", "1 = 1", R"(2 = "q")", "not_json", "not_json", "5 = 1"}));
  mapper.load("a", R"(["p"])");
  EXPECT_EQ(steps_of(mapper, *view, {{"p", "2"}}), ViewSteps{"0 = 2"});
}

}  // namespace
}  // namespace switchyard::views
