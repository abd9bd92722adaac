// The protocol between nodes, as docs/node-protocol.md gives it. A frame is its 32-bit size, its
// type, one of these structs, and then the bytes that the struct's comment names. Any thread.
//
// The shard that dialled a connection sends requests on it, and the other end only answers.
#pragma once

#include <type_traits>

#include "dataplane/cluster/metadata.h"
#include "dataplane/mqtt/protocol.h"

namespace switchyard::cluster::frame {

inline constexpr std::uint32_t kProtocolVersion = 2;
// The largest packet of MQTT, with room for what goes with it.
inline constexpr std::size_t kLargest = 272 * kMiB;

enum class Type : std::uint8_t {
  heartbeat = 1,
  // Requests.
  recount,
  interest,
  members,
  sync,
  ready,
  retained_mark,
  forward,
  missed,
  evict,
  relay_open,
  relay_input,
  relay_note,
  append,
  begin_epoch,
  copy,
  cursor_copy,
  fetch,
  join,
  leave,
  settle,
  gauge_poll,
  // Answers.
  synced = 64,
  forward_ack,
  relay_output,
  relay_order,
  appended,
  follower_ack,
  fetched,
  join_result,
  lease,
  gauges,
};

// Both ways, twice a second.
struct Heartbeat {
  static constexpr Type kType = Type::heartbeat;
  std::uint8_t reaches_etcd;
};

// Whose subscriptions a frame is about: a session partition's, as its leader since `epoch` has
// them, or with a partition of `kOwn` those of the sending shard's clean sessions.
struct Origin {
  static constexpr std::uint32_t kOwn = 0xFF;
  std::uint32_t partition;
  std::uint32_t epoch;
};

// All of the origin's filters and groups follow, up to a `Sync` that `ends_recount`. The rest is
// then forgotten.
struct Recount {
  static constexpr Type kType = Type::recount;
  Origin origin;
};

// Then a filter, as a plain MQTT listener would need it.
struct Interest {
  static constexpr Type kType = Type::interest;
  Origin origin;
  std::uint32_t is_on;
};

// A shared group's members in the partition or on the whole node, by readiness. Then its name.
struct Members {
  static constexpr Type kType = Type::members;
  Origin origin;
  std::array<std::uint32_t, 3> counts;
};

// It is answered once all that came before it is in force on every shard. A partition's leader
// also promises to acknowledge no subscription without the receiver, while that holds `lease`.
struct Sync {
  static constexpr Type kType = Type::sync;
  Origin origin;
  std::uint64_t ticket;
  std::int64_t lease;
  std::uint64_t ends_recount;
};

struct Synced {
  static constexpr Type kType = Type::synced;
  Origin origin;
  std::uint64_t ticket;
  std::uint64_t was_serving;  // The sender took publishes before it had this recount.
};

// The sender has given up on messages at QoS 1 or 2 for the clean sessions of this incarnation.
struct Missed {
  static constexpr Type kType = Type::missed;
  std::uint64_t incarnation;
  std::uint64_t is_passed_on;  // To the node's other shards.
};

// The shard has sent all of its retained messages.
struct Ready {
  static constexpr Type kType = Type::ready;
  std::uint8_t unused;
};

// Once a second, behind all of the shard's retained messages. These are times of stamps.
struct RetainedMark {
  static constexpr Type kType = Type::retained_mark;
  std::uint64_t sent;    // The shard has sent every change that it stamped before this.
  std::uint64_t stored;  // Its node has on disk every change that any node stamped before this.
  std::uint64_t asked;   // When its node last asked for all retained messages again.
  std::uint64_t served;  // The receiver's last `asked` for which the shard has sent them.
};

// Then a group's name or else the author, if a view may need that, and `count` PUBLISH packets with
// the same first byte.
struct Forward {
  static constexpr Type kType = Type::forward;
  enum Flag : std::uint8_t {
    kIsLive = 1,      // For the subscribers.
    kIsRetained = 2,  // `detail` and `stamper` are its stamp.
    kIsForViews = 4,  // For those that retain what they give.
    kIsForGroup = 8,  // `detail` is the set of the nodes that have tried.
    kWantsResult = 16,
  };
  std::uint64_t number;  // Rises with each frame of the shard. One that is repeated is passed over.
  std::uint64_t transaction;  // Of a session partition, or 0.
  std::uint64_t detail;
  std::uint16_t stamper;
  std::uint16_t name_size;
  std::uint8_t count;
  mqtt::Version version;
  std::uint8_t depth;
  std::uint8_t flags;
};

// Those up to `through` have been dealt with, and those up to `refused` may have been refused.
struct ForwardAck {
  static constexpr Type kType = Type::forward_ack;
  std::uint64_t through;
  std::uint64_t refused;
};

// Another client wants the id that a clean session holds. Then the id.
struct Evict {
  static constexpr Type kType = Type::evict;
  std::uint32_t partition;
  std::uint32_t claim;
};

// One try at relaying a client's connection to the leader of its session partition.
struct RelayId {
  std::uint64_t partition;
  std::uint64_t ticket;  // Unique in the cluster.
};

// Then the texts whose sizes it gives, and all that the client has sent, from its CONNECT on.
struct RelayOpen {
  static constexpr Type kType = Type::relay_open;
  RelayId id;
  std::int64_t lease;  // The sender's.
  std::uint32_t aliases_size;
  std::uint32_t address_size;
  std::uint32_t certified_name_size;
  std::uint32_t proof_size;  // Of the hash that its password has fitted.
  std::uint8_t has_smart_wildcards;
  std::uint8_t admits_anonymous;
  std::uint16_t is_own;
  std::uint16_t has_assigned_id;
  std::uint16_t resumes;
};

// Then bytes from the client.
struct RelayInput {
  static constexpr Type kType = Type::relay_input;
  RelayId id;
};

struct RelayNote {
  static constexpr Type kType = Type::relay_note;
  enum What : std::uint32_t {
    kCredit,   // `amount` bytes of output have been sent.
    kEnded,    // The client will send no more.
    kAlive,    // Answers `kProbe`.
    kPaused,   // Answers `kPause`. No input follows.
    kLeaving,  // Asks for a close, for the cause `amount`, once nothing is unacknowledged.
    kGone,     // It has been closed, for the cause `amount`.
  };
  RelayId id;
  std::uint32_t what;
  std::uint32_t amount;
};

// Then bytes for the client.
struct RelayOutput {
  static constexpr Type kType = Type::relay_output;
  RelayId id;
  std::uint64_t is_whole;  // They end with a packet.
};

struct RelayOrder {
  static constexpr Type kType = Type::relay_order;
  enum What : std::uint32_t {
    kAccepted,
    kTryAgain,
    kCredit,  // `amount` bytes of input have been taken.
    kProbe,
    kPause,
    kMoved,  // Then `amount` bytes of aliases, the CONNECT, and the input that was not taken.
    kClose,
  };
  RelayId id;
  std::uint32_t what;
  std::uint32_t amount;
};

// Then `count` messages, as the entries of a stream's partition or of an internal group.
struct Append {
  static constexpr Type kType = Type::append;
  ReplicaGroup group;
  std::uint64_t producer;
  std::uint64_t number;  // Rises by one with each batch of the producer to this partition.
  std::uint64_t oldest;  // The first that the producer still waits for.
  std::uint32_t count;
  std::uint16_t attempt;
  std::uint16_t is_doubtful;  // An earlier leader may have acted on it.
};

// With `kStored`, then a `Refusal` for each waiter of the batch `through` that has one.
struct Appended {
  static constexpr Type kType = Type::appended;
  enum Outcome : std::uint32_t { kStored, kTryAgain, kNoRoom };
  ReplicaGroup group;
  std::uint64_t through;
  std::uint32_t outcome;
  std::uint32_t attempt;
};

struct Refusal {
  static constexpr std::uint32_t kEveryWaiter = UINT32_MAX;
  enum Cause : std::uint32_t {
    kRefused,  // A session could not take the message, or a claim must be made again.
    kBoundToAnother,
    kHasSession,  // The client would resume a stored session.
    kCauses,
  };
  std::uint32_t waiter;
  std::uint32_t cause;
};

// One leader's dealings with one follower. A new round begins with each `BeginEpoch`.
struct Term {
  bool operator==(const Term&) const = default;

  std::uint32_t epoch = 0;
  std::uint32_t round = 0;
};

// Then the sender's leader-epoch cache.
struct BeginEpoch {
  static constexpr Type kType = Type::begin_epoch;
  ReplicaGroup group;
  Term term;
  log::Point start;
};

// The last batch that a producer has in the log.
struct ProducerSequence {
  std::uint64_t producer;
  std::uint64_t number;
};

// Then that many `ProducerSequence`, and the bytes of the log from `position`.
struct Copy {
  static constexpr Type kType = Type::copy;
  ReplicaGroup group;
  Term term;
  std::uint64_t producers;
  std::uint64_t position;
  std::uint64_t start;  // Of the leader's log.
  log::Point high_water;
};

// Then the subscription's cursor.
struct CursorCopy {
  static constexpr Type kType = Type::cursor_copy;
  ReplicaGroup group;
  Term term;
  std::uint64_t edition;
};

// What the follower has on disk.
struct FollowerAck {
  static constexpr Type kType = Type::follower_ack;
  ReplicaGroup group;
  Term term;
  log::Point end;
  std::uint64_t edition;
  std::uint64_t is_lost;  // It needs a new round.
};

struct Fetch {
  static constexpr Type kType = Type::fetch;
  ReplicaGroup group;
  std::uint64_t token;
  std::uint64_t offset;
  std::uint64_t frame_position;
  std::uint64_t frame_offset;
  std::uint32_t subscription;
  std::uint32_t stream;
  std::uint32_t bytes;
  std::uint32_t purpose;
};

// Then the log's frames, or what is damaged.
struct Fetched {
  static constexpr Type kType = Type::fetched;
  std::uint64_t token;
  log::Point next;
  std::uint64_t end;
  std::uint32_t growths;
  std::uint16_t exists;
  std::uint16_t is_damaged;
};

// A consumer of a named subscription, as its own shard knows it.
struct ConsumerKey {
  std::uint32_t index;
  std::uint32_t generation;
  std::uint32_t visit;
};

struct Join {
  static constexpr Type kType = Type::join;
  std::uint32_t subscription;
  ConsumerKey address;
  std::uint32_t slots;
  std::uint32_t bytes;
};

struct JoinResult {
  static constexpr Type kType = Type::join_result;
  std::uint32_t subscription;
  ConsumerKey address;
  std::uint32_t consumer;
  std::uint32_t is;
};

struct Leave {
  static constexpr Type kType = Type::leave;
  std::uint32_t subscription;
  std::uint32_t consumer;
};

// Then the packet.
struct Lease {
  static constexpr Type kType = Type::lease;
  std::uint32_t subscription;
  ConsumerKey address;
  std::uint64_t ticket;
  std::uint64_t offset;
  WallTime time;
  std::uint32_t consumer;
  std::uint32_t attempt;
  std::uint32_t partition;
  std::uint32_t version;
};

struct Settle {
  static constexpr Type kType = Type::settle;
  std::uint32_t subscription;
  std::uint32_t consumer;
  std::uint64_t ticket;
  std::uint64_t outcome;
};

// Asks for the gauges of what the node leads, and the asker's shard `shard` of `shards` shows.
struct GaugePoll {
  static constexpr Type kType = Type::gauge_poll;
  std::uint32_t token;
  std::uint16_t shard;
  std::uint16_t shards;
};

struct GaugeValues {
  ReplicaGroup group;
  std::array<std::uint64_t, 9> values;  // In the order of its gauge's counters.
};

// Then a `GaugeValues` for each replica group.
struct Gauges {
  static constexpr Type kType = Type::gauges;
  std::uint32_t token;
};

// All of a frame but its tail.
template <typename Body>
class Head {
  static_assert(std::has_unique_object_representations_v<Body>, "padding would leak memory");

 public:
  Head(const Body& body, std::size_t tail_size) {
    const auto size = static_cast<std::uint32_t>(1 + sizeof body + tail_size);
    put(put(put(bytes_.data(), bytes_of(size)), bytes_of(Body::kType)), bytes_of(body));
  }

  Bytes bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::array<char, sizeof(std::uint32_t) + 1 + sizeof(Body)> bytes_;
};

inline constexpr std::size_t kPrefix = sizeof(std::uint32_t);

// These need a frame's first five bytes.
inline std::size_t size_of(Bytes frame) { return kPrefix + load<std::uint32_t>(frame.data()); }
inline Type type_of(Bytes frame) { return static_cast<Type>(frame[kPrefix]); }

// These need a frame of that type, which has passed `check`.
template <typename Body>
Body body_of(Bytes frame) {
  return load<Body>(frame.data() + kPrefix + 1);
}
template <typename Body>
Bytes tail_of(Bytes frame) {
  return frame.substr(kPrefix + 1 + sizeof(Body));
}

}  // namespace switchyard::cluster::frame
