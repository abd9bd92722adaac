#include "dataplane/session/wire_filter.h"

#include "dataplane/base/assert.h"

namespace switchyard {
namespace {

constexpr Bytes kSharePrefix = "$share/";
constexpr Bytes kSmartPrefix = "$smart/";

}  // namespace

const char* WireFilter::parse(Bytes text, matcher::Dialect dialect) {
  name_ = text;
  Bytes rest = text;
  shared_ = rest.starts_with(kSharePrefix);
  if (shared_) {
    // MQTT-4.8.2-1 and -2.
    rest.remove_prefix(kSharePrefix.size());
    const std::size_t end = rest.find_first_of("/+#");
    if (end == 0 || end == Bytes::npos || rest[end] != '/') {
      return "a shared subscription is $share/GROUP/FILTER, with no wildcard in GROUP";
    }
    rest.remove_prefix(end + 1);
  }

  bool smart = rest.starts_with(kSmartPrefix);
  if (smart) {
    rest.remove_prefix(kSmartPrefix.size());
  } else if (dialect == matcher::Dialect::smart && matcher::dialects_differ(rest)) {
    smart = true;
    name_ = rewritten_.assign(text).insert(text.size() - rest.size(), kSmartPrefix);
  }
  looks_smart_ = !smart && matcher::looks_smart(rest);

  if (const auto error =
          filter_.parse(rest, smart ? matcher::Dialect::smart : matcher::Dialect::mqtt)) {
    return error->message;
  }
  return shared_ && filter_.is_exception() ? "an exception cannot be shared" : nullptr;
}

const matcher::Filter& WireFilter::compile(Bytes name) {
  SWITCHYARD_ASSERT(parse(name, matcher::Dialect::mqtt) == nullptr);
  return filter_;
}

}  // namespace switchyard
