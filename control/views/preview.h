// What a view would make of one message. Any thread but a shard's.
#pragma once

#include <functional>

#include "dataplane/api/client.h"
#include "dataplane/api/settings.h"
#include "dataplane/views/counts.h"
#include "dataplane/views/view.h"

namespace switchyard {

struct Preview {
  static constexpr std::size_t kMostMessages = 10'000;
  static constexpr std::size_t kMostBytes = 16 * kMiB;  // The message that passes it is the last.
  static constexpr std::size_t kMostLookups = 10'000;   // Each waits for a shard.

  bool is_selected = false;
  bool is_truncated = false;
  std::vector<std::string> packets;  // MQTT 5 PUBLISH.
  views::Counts counts;              // Only what was skipped.
};

using FindRetained = std::function<std::optional<std::string>(const std::string& topic)>;

// `packet` is a checked MQTT 5 PUBLISH. No other thread may be using the view's first reader.
Preview preview(const views::View& view, Bytes packet, const Limits& limits,
                const FindRetained& find_retained);

}  // namespace switchyard
