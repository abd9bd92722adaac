// Who publishes a message. It goes with the message to the policy and the sinks of the publisher's
// shard, and lasts only for that call. One shard's thread only.
#pragma once

#include <optional>

#include "dataplane/access/acl_context.h"
#include "dataplane/base/bytes.h"
#include "dataplane/message/author.h"
#include "dataplane/routing/fwd.h"

namespace switchyard {

// The ways in. `PublishPolicy` has the checks that apply to each.
enum class PublishSource : std::uint8_t {
  client,
  link,  // A client of another site, by way of the links' own session.
  will,
  rest,
  rest_unvalidated,  // A release from the quarantine, or the removal of a retained value.
  view,
  steered_view,  // A payload has picked the first level of the topic.
  dead_letter,
  peer,             // Another node, which has checked it.
  broker,           // The figures under $SYS.
  accepted,         // It has passed the policy before, and has waited since.
  reference_owner,  // A view's message that has passed, now on the shard that owns its topic.
};

struct Publisher {
  PublishSource source;
  // Of a client, or of its will.
  const access::AclContext* acl = nullptr;
  Bytes client_id;
  std::optional<bool> keeps_to_one_partition;
  // Where the message began with another publisher, who is known only by this.
  const Author* author = nullptr;
  // Only for a message that is published alone.
  const CheckedPayload* checked = nullptr;
};

}  // namespace switchyard
