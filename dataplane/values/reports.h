// What the control plane and the shards say to each other about clients and topics. Plain values;
// any thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/slab.h"
#include "dataplane/base/time.h"
#include "dataplane/mqtt/protocol.h"

namespace switchyard {

struct Connection;

// One page of a list.
template <typename Item>
struct Listing {
  std::vector<Item> items;
  std::optional<std::string> next;  // Any bytes. It goes in the next call's `cursor`.
};

// Which page to get.
struct Slice {
  std::string cursor;  // Empty for the first. One that no call gave is harmless.
  std::size_t limit = 100;
};

// A password to check. Each must get one answer, since a shard lets only so many wait.
struct Login {
  struct {
    std::size_t shard = 0;
    Id<Connection> connection;
  } from;
  Instant deadline;  // After it the client has gone, and the answer may as well be false.
  std::string hash;  // Empty when there is no such user, who should take as long to refuse.
  std::string password;
};

struct ClientReport {
  std::string id;
  std::optional<std::string> username;
  std::string profile;
  std::size_t shard = 0;
  bool has_session = true;  // Without one, it is remembered only for how it left.
  std::optional<std::string> last_disconnect;

  // While it is connected.
  bool connected = false;
  std::string address;
  mqtt::Version version = mqtt::Version::v5;
  std::uint16_t keep_alive_seconds = 0;

  std::uint32_t session_expiry_seconds = 0;
  std::size_t subscriptions = 0;
  std::size_t queued_messages = 0;  // Waiting, or sent and not acknowledged.
  std::size_t queued_bytes = 0;
  std::uint64_t dropped = 0;
};

struct SubscriptionReport {
  std::string client_id;
  std::string filter;  // As a plain MQTT client would write it, perhaps with $share/ or $smart/.
  mqtt::Qos qos = mqtt::Qos::at_most_once;
};

struct ClientQuery {
  std::string text;  // Part of the client id or the user name.
  std::optional<std::string> username;
  std::optional<bool> connected;
};

// For a change to one client's subscriptions.
struct SubscriptionOutcome {
  enum class Kind : std::uint8_t {
    done,
    no_client,
    no_subscription,
    invalid,
    forbidden,
    over_limit
  };

  Kind kind = Kind::done;
  std::string detail;
};

// The first of some messages that an event would reject.
struct Rejection {
  std::size_t index = 0;
  bool is_of_payload = false;
  std::string detail;
};

enum class CatalogCheck : std::uint8_t { apply, skip };

// What became of one message that was published in the broker's own name.
struct PublishResult {
  bool is_refused() const { return mqtt::is_failure(reason); }
  // Nobody refused it, but a subscriber did not get it: at QoS 0, or under a policy that drops.
  bool is_dropped() const { return !is_refused() && !detail.empty(); }

  mqtt::Reason reason = mqtt::Reason::success;
  std::string detail;
};

struct RetainedRemoval {
  std::size_t removed = 0;
  std::string refusal;  // Why a recipient refused one of the removals, if any did.
};

struct Excerpt {
  std::string start;  // Of a payload.
  std::size_t bytes = 0;
  std::optional<WallTime> time;
};

// A topic, as one level of the tree of them.
struct Branch {
  bool has_children = false;
  bool is_retained = false;
  double rate = 0;  // Messages a second, with all that lies below it.
  std::optional<Excerpt> last;
};

struct Watched {
  struct Copy {
    std::string topic;
    Excerpt payload;
    mqtt::Qos qos = mqtt::Qos::at_most_once;
    bool retain = false;
  };

  std::vector<Copy> messages;
  std::uint64_t missed = 0;
};

// Its texts are cut at 256 bytes, and so may not be whole UTF-8.
struct Denial {
  Instant at;
  const char* action = "";  // connect, publish, subscribe or will
  const char* reason = "";
  std::string client_id;
  std::optional<std::string> username;
  std::string subject;  // The topic or filter, or for connect the address.
};

}  // namespace switchyard
