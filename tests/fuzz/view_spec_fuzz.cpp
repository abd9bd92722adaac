// The input is a specification, a `within` and topics, with a byte 1 between them. A refusal must
// point into its text, and a view must keep to its keys.
#include "matcher/trie.h"
#include "tests/fuzz/view_checks.h"

namespace switchyard::testing {
namespace {

void check(Bytes spec, Bytes input) {
  const Bytes within = take_field(input, '\1');
  const views::View::Compiled compiled = views::View::compile(spec, within);
  if (const auto* error = std::get_if<views::SpecError>(&compiled)) {
    const Bytes text = error->field == views::SpecError::Input::spec ? spec : within;
    SWITCHYARD_ASSERT(error->column >= 1 && error->column <= text.size() + 1);
    SWITCHYARD_ASSERT(error->message.find("expected") != Bytes::npos);
    SWITCHYARD_ASSERT(mqtt::is_valid_text(error->message));
    return;
  }
  const views::View& view = **std::get_if<0>(&compiled);
  static matcher::Trie trie(1, 1);
  SWITCHYARD_ASSERT(!view.keys().empty());
  for (const std::string& key : view.keys()) SWITCHYARD_ASSERT(trie.insert({key}, 1));
  for (const std::string& key : view.keys()) SWITCHYARD_ASSERT(trie.erase({key}, 1));
  trie.reclaim();

  for (int count = 0; count < 8 && !input.empty(); ++count) {
    const Bytes topic = take_field(input, '\1');
    if (mqtt::check_topic(topic, SIZE_MAX) || !view.selects(topic)) continue;
    SWITCHYARD_ASSERT(std::ranges::any_of(
        view.keys(), [&](Bytes key) { return matcher::matches({key}, topic); }));
  }
  check_view(view, {.within = within,
                    .payload = R"({"a":[{"a":"x/y","b":1.0},[null]],"b":"$","":{}})",
                    .retained = R"({"a":[0]})",
                    .topic = "a/b/c",
                    .bounds = {.payload_bytes = 4 * kKiB}});
}

}  // namespace
}  // namespace switchyard::testing

// The text is also tried as the selector, as the template and as the clauses of a sound whole.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace switchyard::testing;
  switchyard::Bytes input(reinterpret_cast<const char*>(data), size);
  const std::string text(take_field(input, '\1'));
  for (const std::string& spec :
       {text, "map " + text + " to b", "map a to " + text, "map a to b patch '[" + text + "]'"})
    check(spec, input);
  return 0;
}
