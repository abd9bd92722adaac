// A message that the catalog rejected, as a quarantine log holds it. Any thread.
#pragma once

#include "dataplane/durable/records.h"
#include "dataplane/mqtt/publish.h"

namespace switchyard {

struct QuarantineBatch {
  durable::Serial id = 0;    // None of its entries has a lower one.
  std::uint32_t writer = 0;  // Nor does any reach the id of that shard's next batch.
  std::size_t shard = 0;     // Which has it now.

  auto operator<=>(const QuarantineBatch&) const = default;
};

struct QuarantineEntry {
  std::size_t size() const;
  void put_at(char* to) const;
  // Removes an entry from the front of `bytes`, into which its texts then point. False at the end,
  // and at bytes that are no entry.
  bool take_from(Bytes& bytes);

  durable::Serial id = 0;
  std::int64_t time = 0;  // Milliseconds since 1970.
  bool is_of_payload = false;
  Bytes event;
  Bytes client_id;  // Empty for what a view made.
  Bytes detail;
  mqtt::Publish message;  // Stored in the layout of MQTT 5, whatever its publisher spoke.
};

}  // namespace switchyard
