// A filter as a client writes it: perhaps behind `$share/GROUP/`, perhaps behind `$smart/`.
#pragma once

#include <string>

#include "dataplane/base/bytes.h"
#include "matcher/filter.h"

namespace switchyard {

// Reusable, so that parsing allocates nothing once it has warmed up. One thread.
class WireFilter {
 public:
  // Returns what is wrong with it, or null. `dialect` is the listener's.
  [[nodiscard]] const char* parse(Bytes text, matcher::Dialect dialect);
  // For a `name()` from before, which is known to be good.
  const matcher::Filter& compile(Bytes name);

  // What tells one subscription from another: the filter as a plain MQTT listener would need it.
  // It may point into the text that was parsed.
  Bytes name() const { return name_; }
  const matcher::Filter& filter() const { return filter_; }
  bool is_shared() const { return shared_; }
  // It was taken as plain MQTT, though its author may have meant otherwise.
  bool looks_smart() const { return looks_smart_; }

 private:
  matcher::Filter filter_;
  Bytes name_;
  std::string rewritten_;
  bool shared_ = false;
  bool looks_smart_ = false;
};

inline constexpr Bytes kNamedPrefix = "$sub/";

inline bool is_named_subscription(Bytes filter) { return filter.starts_with(kNamedPrefix); }

}  // namespace switchyard
