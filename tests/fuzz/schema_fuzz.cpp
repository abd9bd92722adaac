// The input is an old schema, a new one and payloads, with a byte 1 between them. Unless there is a
// break, the old accepts what the new does. The input also seeds sound schemas of the same kind.
#include <algorithm>

#include "dataplane/base/hash.h"
#include "dataplane/catalog/schema/compatibility.h"
#include "dataplane/mqtt/text.h"
#include "tests/support/random_schemas.h"

namespace switchyard::catalog {
namespace {

// Null if it is refused.
std::shared_ptr<const Schema> compile_or_refuse(Bytes text) {
  auto schema = Schema::compile(text, 1);
  if (schema) return *schema;
  const std::string& message = schema.error().message;
  SWITCHYARD_ASSERT(message.starts_with('/') || message.starts_with(": "));
  return nullptr;
}

// None if a limit was met.
std::optional<bool> verdict_on(const Schema& schema, Bytes payload) {
  static Validator validator(0);
  ReasonString reason;
  const bool accepts = validator.accepts(schema, payload, reason);
  SWITCHYARD_ASSERT(accepts == reason.text().empty() && mqtt::is_valid_text(reason.text()));
  if (reason.text().starts_with("the payload is too ")) return std::nullopt;
  return accepts;
}

// The old schema, the new, and payloads.
void check_change(const std::vector<std::string>& texts) {
  const auto before = compile_or_refuse(texts[0]);
  const auto after = compile_or_refuse(texts[1]);
  if (!before) return;
  SWITCHYARD_ASSERT(!first_incompatibility(before.get(), compile_or_refuse(texts[0] + " ").get()));
  const std::optional<Incompatibility> found = first_incompatibility(before.get(), after.get());
  SWITCHYARD_ASSERT(!found || !found->reason.empty());
  for (const std::string& payload : texts) {
    const std::optional<bool> was_accepted = verdict_on(*before, payload);
    if (after && verdict_on(*after, payload) == true)
      SWITCHYARD_ASSERT(found || was_accepted != false);
  }
}

}  // namespace
}  // namespace switchyard::catalog

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace switchyard;
  const Bytes input(reinterpret_cast<const char*>(data), size);
  std::vector<std::string> texts(1);
  for (const char byte : input) {
    if (byte == '\1') {
      texts.emplace_back();
    } else {
      texts.back() += byte;
    }
  }
  texts.resize(std::clamp<std::size_t>(texts.size(), 2, 10), "{}");
  catalog::check_change(texts);
  for (std::string& text : texts) text.insert(0, 1, '{').push_back('}');
  catalog::check_change(texts);

  const std::uint64_t seed = hash_of(input, 0);
  if (seed % 16 != 0) return 0;
  testing::Random random(seed);
  testing::RandomSchema schema(random, 3);
  texts = {schema.text()};
  schema.change(random, 3);
  texts.push_back(schema.text());
  while (texts.size() < 20) texts.push_back(testing::random_payload(random, 3));
  catalog::check_change(texts);
  return 0;
}
