// The records of state logs and backlogs. A record is a header, one of these structs, and then the
// bytes that the struct's comment names. Any thread.
//
// Every record sets or removes one thing, and is harmless to repeat. A record about an unknown
// session is ignored. So a snapshot is just such records for the whole state, and may be written a
// little at a time among the others.
#pragma once

#include <cstdint>
#include <string>

#include "dataplane/base/bytes.h"
#include "dataplane/mqtt/protocol.h"

namespace switchyard::durable {

// Names a session, a backlog or a transaction, in this run and every later one: the run in the top
// 20 bits, the shard in the next 10, and then a count.
using Serial = std::uint64_t;

constexpr Serial first_serial(std::uint32_t run, std::uint32_t shard) {
  return Serial{run} << 44 | Serial{shard} << 34;
}

// A session partition counts for itself, whichever node leads it: the top bit, the partition in the
// next seven, and then the count.
constexpr Serial first_serial_of_partition(std::uint32_t partition) {
  return Serial{0x80 | partition} << 56;
}
constexpr bool is_replicated(Serial serial) { return serial >> 63 != 0; }
constexpr std::uint8_t partition_of(Serial replicated) { return replicated >> 56 & 0x7F; }

// Who stores a copy of a transaction's message: a session's serial, a stream's id, the hash of a
// shared group's name, or one of these two.
using Recipient = std::uint64_t;
inline constexpr Recipient kRetainedSet = 0;
// Views write no receipt, so what they give is repeated with the transaction.
inline constexpr Recipient kViews = UINT64_MAX;

// Times are milliseconds since 1970.
inline constexpr std::int64_t kNever = INT64_MAX;

namespace record {

enum class Kind : std::uint8_t {
  session = 1,
  end,
  subscribe,
  unsubscribe,
  message,
  enqueue,
  launch,
  release,
  finish,
  hold_id,
  free_id,
  backlog,
  retain,
  transaction,
  transaction_end,
  receipt,
  metadata,
  delay,
  delayed,
  payload,
  payload_usage,
  cutoff,
  message_again,
  author,
  derivation,
  claim,
  throttle,
  walked,
  launch_run,
  finish_run,
  // Only in the log of a session partition.
  spill,
  last_serial,
  sequence,
  settled,
  group_choice,
  holder,
  holder_end,
};

enum class User : std::uint8_t { anonymous, stored, certified };

#pragma pack(push, 1)

struct Header {
  Kind kind;
  std::uint32_t size;  // Of the rest.
};

// Then the client id, the user name, and the will as an MQTT 5 PUBLISH. Without a client id, it
// only keeps the backlog of a session that has ended.
struct Session {
  static constexpr Kind kKind = Kind::session;
  Serial session;
  std::int64_t disconnected_at;  // kNever while it is connected.
  std::uint32_t expiry_seconds;
  std::uint32_t will_delay_seconds;
  std::uint16_t client_id_size;
  std::uint16_t username_size;
  User user;
};

struct End {
  static constexpr Kind kKind = Kind::end;
  Serial session;
};

// Then the filter, as a plain MQTT listener would need it.
struct Subscribe {
  static constexpr Kind kKind = Kind::subscribe;
  // In `options`: it is owed its retained messages, until a `Walked`.
  static constexpr std::uint8_t kWalking = 0x80;
  Serial session;
  std::uint32_t subscription_id;
  std::uint8_t options;
};

// The same.
struct Unsubscribe {
  static constexpr Kind kKind = Kind::unsubscribe;
  Serial session;
};

// Then a PUBLISH, for later records of the same frame to name.
struct Message {
  static constexpr Kind kKind = Kind::message;
  std::int64_t expires_at;
  mqtt::Version version;
};

// From this size on, a message in a state log may be named by a `MessageAgain`.
inline constexpr std::size_t kLeastRepeatedMessage = 16 * kKiB;

// Stands for an earlier `Message` of the same log, so that a large one is written only once.
struct MessageAgain {
  static constexpr Kind kKind = Kind::message_again;
  std::uint64_t position;  // At which that record ends.
};

// In a backlog, it stands for a `Message` that lies in a payload log.
struct Payload {
  static constexpr Kind kKind = Kind::payload;
  Serial log;  // 0 for none.
  std::uint64_t frame_position;
  std::uint64_t frame_offset;
  std::uint32_t index;  // Among that frame's items.
  std::uint32_t size;   // Of the packet.
};

// Names a message: 1 is the frame's last so far, 2 the one before it, and 0 is none.
using Reference = std::uint32_t;

// Numbers order a session's deliveries, and wrap around. A backlog does not use them. Behind
// a `Payload`, further subscription identifiers may follow, as properties.
struct Enqueue {
  static constexpr Kind kKind = Kind::enqueue;
  Serial session;
  std::uint32_t number;
  Reference message;
  Recipient group;  // That it may be handed back to, or 0.
  std::uint32_t subscription_id;
  mqtt::Qos qos;
  std::uint8_t retain;
};

struct Launch {
  static constexpr Kind kKind = Kind::launch;
  Serial session;
  std::uint32_t number;
  std::uint16_t packet_id;
};

// Only its PUBREL is left.
struct Release {
  static constexpr Kind kKind = Kind::release;
  Serial session;
  std::uint32_t number;
};

struct Finish {
  static constexpr Kind kKind = Kind::finish;
  Serial session;
  std::uint32_t number;
};

// `Enqueue` and `Launch` of deliveries whose numbers, messages and packet ids follow one another.
struct LaunchRun {
  static constexpr Kind kKind = Kind::launch_run;
  Enqueue first;
  std::uint16_t packet_id;
  std::uint16_t count;
};

struct FinishRun {
  static constexpr Kind kKind = Kind::finish_run;
  Serial session;
  std::uint32_t number;
  std::uint16_t count;
};

// The client has published at QoS 2 with this id, and not released it.
struct HoldId {
  static constexpr Kind kKind = Kind::hold_id;
  Serial session;
  std::uint16_t packet_id;
};

struct FreeId {
  static constexpr Kind kKind = Kind::free_id;
  Serial session;
  std::uint16_t packet_id;
};

// The session's queue continues in this log, from this position. A log of 0 is none. Then a byte,
// which is 1 if it may hold messages of shared groups.
struct Backlog {
  static constexpr Kind kKind = Kind::backlog;
  Serial session;
  Serial log;
  std::uint64_t position;
  std::uint64_t offset;
};

// The session's backlog has this much left to read in a payload log.
struct PayloadUsage {
  static constexpr Kind kKind = Kind::payload_usage;
  Serial session;
  Serial log;
  std::uint64_t bytes;
};

// The session has reached its quota, which removes its subscriptions; or its client has been told.
struct Cutoff {
  static constexpr Kind kKind = Kind::cutoff;
  Serial session;
  std::uint8_t is_untold;
};

// All of the session's subscriptions have had their retained messages.
struct Walked {
  static constexpr Kind kKind = Kind::walked;
  Serial session;
};

// Orders the retained values of a topic, on any node of a cluster.
struct RetainTimestamp {
  std::uint64_t nanoseconds;  // Since 1970. 0: not known.
  std::uint16_t stamper;
};

// A message without a payload removes its topic's value. In a cluster a `RetainTimestamp` follows.
struct Retain {
  static constexpr Kind kKind = Kind::retain;
  Reference message;
};

// A message that is to be published once, even across a crash.
struct Transaction {
  static constexpr Kind kKind = Kind::transaction;
  Serial transaction;
  Serial publisher;  // Or 0.
  Recipient group;   // The only one that is to get it, or 0.
  Reference message;
  std::uint16_t packet_id;  // The publisher holds it from this record on. Or 0.
};

// All of its recipients have it on disk.
struct TransactionEnd {
  static constexpr Kind kKind = Kind::transaction_end;
  Serial transaction;
};

// Committed together with a recipient's copy.
struct Receipt {
  static constexpr Kind kKind = Kind::receipt;
  Serial transaction;
  Recipient recipient;
};

// A cursor or a leader-epoch cache. Then its value; an empty one removes the key. It belongs to the
// shard that the low half of its key gives, modulo their number.
struct Metadata {
  static constexpr Kind kKind = Kind::metadata;
  std::uint64_t key;
};

// An acknowledged message that a view delays.
struct Delay {
  static constexpr Kind kKind = Kind::delay;
  Serial event;
  std::int64_t arrived_at;
  std::uint32_t view;
  Reference message;
  std::uint8_t depth;  // How many views it has passed already.
};

// Its delay is over, and all that it gave is on disk.
struct Delayed {
  static constexpr Kind kKind = Kind::delayed;
  Serial event;
};

// Then who published the message, as `Authors` writes that.
struct Author {
  static constexpr Kind kKind = Kind::author;
  Reference message;
};

// The message is a retained reference topic's. Then its source's topic, and the hashes of the
// topics from which that derives.
struct Derivation {
  static constexpr Kind kKind = Kind::derivation;
  Reference message;
  std::uint16_t source_size;
};

// A view's claim to the message's topic, for the source that the message's `Derivation` names. A
// message without a payload removes the claim.
struct ViewClaim {
  static constexpr Kind kKind = Kind::claim;
  std::uint64_t fingerprint;  // Of the view's text.
  std::uint32_t view;
  Reference message;
  std::uint8_t is_of_event;
};

// An event that a throttle keeps back, or the retained value whose successor it keeps back. A
// `Delayed` removes it.
struct Throttle {
  static constexpr Kind kKind = Kind::throttle;
  Delay held;  // With the time at which its period began.
};

// An item of a replicated session's backlog, whose `Backlog` record counts offsets and no
// positions.
struct Spill {
  static constexpr Kind kKind = Kind::spill;
  Serial backlog;
  std::uint64_t offset;
  Enqueue terms;
};

// No serial up to this one may be given again.
struct LastSerial {
  static constexpr Kind kKind = Kind::last_serial;
  Serial serial;
};

// The last batch that the partition has taken from one shard of one node, and the last of which it
// refused anything. The low 16 bits of `producer` name the shard.
struct Sequence {
  static constexpr Kind kKind = Kind::sequence;
  std::uint64_t producer;
  std::uint64_t number;
  std::uint64_t refused;
};

// The partition that this transaction is of has finished all the earlier ones.
struct Settled {
  static constexpr Kind kKind = Kind::settled;
  Serial transaction;
};

// The partition whose members get a transaction's message for a shared group.
struct GroupChoice {
  static constexpr Kind kKind = Kind::group_choice;
  Serial transaction;
  Recipient group;
  std::uint8_t partition;
};

// A clean session has a client id. Then the id, the user name, and the will.
struct Holder {
  static constexpr Kind kKind = Kind::holder;
  std::int64_t lease;   // Of its node.
  std::uint32_t claim;  // Its node's number for it.
  std::uint16_t client_id_size;
  std::uint16_t username_size;
  User user;
  std::uint8_t node;  // 0 once the connection has gone, while the will waits.
};

// Then the client id.
struct HolderEnd {
  static constexpr Kind kKind = Kind::holder_end;
  std::uint8_t unused;
};

#pragma pack(pop)

template <typename Record, typename... Tails>
std::size_t size_of(const Record& record, Tails... tails) {
  return sizeof(Header) + sizeof record + (Bytes(tails).size() + ... + 0);
}

template <typename Record, typename... Tails>
char* put_record(char* to, const Record& record, Tails... tails) {
  const Header header{Record::kKind,
                      static_cast<std::uint32_t>(size_of(record, tails...) - sizeof(Header))};
  to = put(put(to, bytes_of(header)), bytes_of(record));
  ((to = put(to, tails)), ...);
  return to;
}

template <typename Record, typename... Tails>
void append_record(std::string& records, const Record& record, Tails... tails) {
  const std::size_t at = records.size();
  records.resize(at + size_of(record, tails...));
  put_record(records.data() + at, record, tails...);
}

// Takes the records of a frame in turn.
class Reader {
 public:
  explicit Reader(Bytes body) : rest_(body) {}

  bool is_at_end() const { return rest_.empty(); }
  // False at the end, and at a record that is cut short.
  bool next() {
    if (rest_.size() < sizeof header_) return false;
    header_ = load<Header>(rest_.data());
    if (header_.size > rest_.size() - sizeof header_) return false;
    body_ = rest_.substr(sizeof header_, header_.size);
    rest_.remove_prefix(sizeof header_ + body_.size());
    return true;
  }
  // True if the present record is one of these.
  template <typename Record>
  bool is(Record& record, Bytes& tail) const {
    if (header_.kind != Record::kKind || body_.size() < sizeof record) return false;
    record = load<Record>(body_.data());
    tail = body_.substr(sizeof record);
    return true;
  }

 private:
  Bytes rest_;
  Header header_{};
  Bytes body_;
};

// Whether these bytes are one PUBLISH that the shards can work with.
bool is_publish(Bytes packet, mqtt::Version version);

// One item of a backlog, which is two records.
struct Spilled {
  // False at the end, and at records that are no such item.
  bool take_from(Reader& reader);

  Message head{};
  Bytes packet;
  Payload payload{};  // If it names a log, that has the head and the packet.
  Enqueue terms{};
  Bytes more_ids;
};

}  // namespace record
}  // namespace switchyard::durable
