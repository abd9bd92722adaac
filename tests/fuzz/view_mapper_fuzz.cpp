// Four bytes choose a view and its bounds. Then come a payload, the retained value that `insert`
// reads, the source's topic and more clauses, with a byte 1 between them.
#include "tests/fuzz/view_checks.h"

namespace switchyard::testing {
namespace {

constexpr const char* kTemplates[] = {
    "x/<path(1)>",
    "<scalar()>",
    "<scalar(/a)>/<path(0,1)>",
    "<expand()>",
    "x/<expand(,/a)>",
    "<expand(,'')><scalar(/0)>",
    "<expand()><expand()>",
    "<scalar(/b)>/<expand(/a,/b)>/<expand()>/<expand()>",
};

constexpr const char* kClauses[] = {
    "",
    " as <value(/a)>",
    " as <value(/0/1)>",
    " separator ''",
    " separator '$/é'",
    " insert r at /a",
    " insert <scalar(/0)> key /a at /- default 0",
    " insert <scalar()>/<path(1)> key /0 at ''",
    R"( patch '[{"op":"add","path":"/1","value":{"a":[]}}]')",
    R"( patch '[{"op":"remove","path":"/0"}]')",
    R"( patch '[{"op":"replace","path":"/a/0","value":"é"}]')",
    R"( patch '[{"op":"move","from":"/0","path":"/1/a"}]')",
    R"( patch '[{"op":"copy","from":"","path":"/0"},{"op":"copy","from":"","path":"/0/0"}]')",
    R"( patch '[{"op":"test","path":"","value":1.50e1}]')",
    R"( patch '[{"op":"test","path":"/0","value":{"a":[0,"b"],"b":null}}]')",
};

constexpr const char* kWithins[] = {"", "x/>", "*/a*", "#"};

void check(const std::uint8_t* choices, Bytes input) {
  ViewTrial trial{.within = kWithins[choices[3] % std::size(kWithins)],
                  .payload = take_field(input, '\1'),
                  .retained = take_field(input, '\1'),
                  .topic = take_field(input, '\1')};
  trial.bounds.payload_bytes = 16 * kKiB;
  if (choices[3] >= 192)
    trial.bounds = {
        .topic_levels = 3, .payload_bytes = 24, .all_topics_bytes = 24, .effort_bytes = 2000};
  const std::string spec = std::string("map a to ") +
                           kTemplates[choices[0] % std::size(kTemplates)] +
                           kClauses[choices[1] % std::size(kClauses)] +
                           kClauses[choices[2] % std::size(kClauses)] + " " + std::string(input);
  const views::View::Compiled compiled = views::View::compile(spec, trial.within);
  if (const auto* view = std::get_if<0>(&compiled)) check_view(**view, trial);
}

}  // namespace
}  // namespace switchyard::testing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size >= 4)
    switchyard::testing::check(data, {reinterpret_cast<const char*>(data) + 4, size - 4});
  return 0;
}
