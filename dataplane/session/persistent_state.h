// The state that only a persistent session has, for its records in the state log. Its shard's
// thread only.
#pragma once

#include <cstdint>

#include <string>

#include "dataplane/base/time.h"

namespace switchyard {

struct SessionStore;

struct PersistentState {
  SessionStore* store = nullptr;
  std::uint64_t serial = 0;
  std::uint32_t last_number = 0;            // Of its deliveries.
  std::uint32_t replies_due = 0;            // That wait for a commit.
  std::uint32_t transactions_in_doubt = 0;  // Its QoS 2 messages that may yet be taken or refused.

  // The commits that hold its subscriptions, the packet ids of its unsent QoS 2 messages, and the
  // last PUBREC that it got.
  std::uint64_t subscribed = 0;
  std::uint64_t launched = 0;
  std::uint64_t released = 0;

  // What it held when it came back from being cut off. That does not count towards its quota.
  std::uint64_t inherited_bytes = 0;

  // For a replicated session.
  Instant grace_until;  // Its will waits until then, since it was the cluster that cut it off.
  std::string connect;  // Its client's CONNECT, by which another leader can take the connection.
  bool has_no_local = false;  // It has, or has had, a subscription with No Local.
};

}  // namespace switchyard
