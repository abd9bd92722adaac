#include "dataplane/shard/frame_checks.h"

#include "dataplane/durable/records.h"
#include "dataplane/stream/dead_letter_log.h"
#include "dataplane/values/link_log.h"
#include "dataplane/values/quarantine_entry.h"

namespace switchyard {

const char* check_messages(log::Kind kind, const log::Frame& frame) {
  if (frame.is_gap()) return nullptr;
  std::uint64_t count = 0;
  switch (kind) {
    case log::Kind::state:
    case log::Kind::sessions: return nullptr;
    case log::Kind::links: return LinkFrameHead::check(frame.body);
    case log::Kind::backlog: {
      durable::record::Reader reader(frame.body);
      for (durable::record::Spilled message; message.take_from(reader);) ++count;
      break;
    }
    case log::Kind::partition: {
      stream::Entries entries(frame);
      for (stream::ParsedMessage message; entries.next(message);) ++count;
      break;
    }
    case log::Kind::quarantine: {
      Bytes body = frame.body;
      for (QuarantineEntry entry; entry.take_from(body);) ++count;
      break;
    }
    case log::Kind::dead: {
      Bytes body = frame.body;
      for (stream::DeadLetterEntry letter; letter.take_from(body);) ++count;
      break;
    }
  }
  return count == frame.header.count ? nullptr : "a frame does not hold the messages it counts";
}

}  // namespace switchyard
