// The input is a subscription's filter, a NUL, and a message's properties. An error lies within the
// text, and a filter and its negation never agree.
#include "dataplane/base/assert.h"
#include "dataplane/stream/attribute_filter.h"

namespace switchyard::stream {
namespace {

void check_attribute_filter(Bytes input) {
  const std::string text(input.substr(0, input.find('\0')));
  const Bytes properties = input.substr(std::min(input.size(), text.size() + 1));
  const auto parsed = AttributeFilter::parse(text);
  if (const auto* const error = std::get_if<access::RuleError>(&parsed)) {
    SWITCHYARD_ASSERT(error->column >= 1 && error->column <= text.size() + 1);
    return;
  }
  const bool matches = std::get<AttributeFilter>(parsed).matches(properties);
  const auto negated = AttributeFilter::parse("NOT (" + text + ")");
  if (const auto* const error = std::get_if<access::RuleError>(&negated)) {
    SWITCHYARD_ASSERT(error->message.find("at most") != std::string::npos);
    return;
  }
  SWITCHYARD_ASSERT(std::get<AttributeFilter>(negated).matches(properties) != matches);
}

}  // namespace
}  // namespace switchyard::stream

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::stream::check_attribute_filter({reinterpret_cast<const char*>(data), size});
  return 0;
}
