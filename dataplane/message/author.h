// Who published a message, as bytes that can be stored and sent to other shards and nodes. Copies
// share the bytes. `Authors` writes and reads them. One shard's thread only.
#pragma once

#include "dataplane/message/message.h"

namespace switchyard {

class Author {
 public:
  // Without bytes, the publisher is not known.
  Author() = default;
  Author(Pool& pool, Bytes bytes)
      : bytes_(bytes.empty() ? Message() : Message::of_bytes(pool, bytes)) {}

  Bytes bytes() const { return bytes_ ? bytes_.packet_at({}) : Bytes(); }

 private:
  Message bytes_;
};

}  // namespace switchyard
