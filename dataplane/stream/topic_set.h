// The topics that match some smart filters, except those that match a filter starting with `!`.
// Immutable once it is built; any thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/bytes.h"
#include "matcher/filter.h"

namespace switchyard::stream {

class TopicSet {
 public:
  [[nodiscard]] std::optional<matcher::FilterError> add(Bytes filter);

  // The keys of the filters that are not exceptions, without repeats.
  const std::vector<std::string>& keys() const { return keys_; }
  bool has_exceptions() const { return !exceptions_.empty(); }
  bool excepts(Bytes topic) const;
  // Without any filter but exceptions, it holds every other topic.
  bool contains(Bytes topic) const;

  bool operator==(const TopicSet&) const = default;

 private:
  std::vector<std::string> keys_;
  std::vector<std::string> exceptions_;
};

}  // namespace switchyard::stream
