// A shard's stored state as plain values, and the replay of a state log that builds it. One thread.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>

#include "dataplane/durable/records.h"
#include "dataplane/log/format.h"
#include "dataplane/mqtt/publish.h"

namespace switchyard::durable {

struct StoredMessage {
  mqtt::Publish fields() const { return fields_of(packet, version); }

  std::string packet;
  std::int64_t expires_at = kNever;
  mqtt::Version version = mqtt::Version::v5;
  std::string author{};
  std::string source{};  // These two are a reference topic's.
  std::string ancestors{};
};

using SharedMessage = std::shared_ptr<const StoredMessage>;

struct StoredDelivery {
  record::Enqueue terms{};
  SharedMessage message;        // Null once it has been released.
  std::uint16_t packet_id = 0;  // 0 until it has been launched.
};

struct StoredSession {
  record::Session head{};
  std::string client_id;
  std::string username;
  std::string will;
  std::map<std::string, record::Subscribe, std::less<>> subscriptions;
  std::set<std::string, std::less<>> walking;    // Filters that are owed their retained messages.
  std::map<std::int64_t, StoredDelivery> queue;  // By their numbers, unwrapped.
  std::int64_t last_number = 0;                  // The latest that was met.
  std::set<std::uint16_t> held_ids;
  record::Backlog backlog{};
  bool backlog_has_group_messages = false;
  std::map<Serial, std::uint64_t> payload_usage;  // The backlog's unread bytes, by payload log.
  bool is_cut_off = false;
};

struct StoredTransaction {
  record::Transaction head{};
  SharedMessage message;
  std::map<Recipient, std::uint8_t> choices{};  // The partition for each shared group.
};

struct StoredDelay {
  record::Delay head{};
  SharedMessage message;
  bool is_throttled = false;
};

struct StoredClaim {
  record::ViewClaim head{};
  SharedMessage message;
};

struct StoredHolder {
  // False if the record makes no sense.
  bool read(const record::Holder& its_head, Bytes tail);

  record::Holder head{};
  std::string client_id;
  std::string username;
  std::string will;
};

struct State {
  // Returns what is wrong with the frame, or null.
  const char* replay(const log::Frame& frame);

  std::unordered_map<Serial, StoredSession> sessions;
  std::unordered_map<std::string, SharedMessage> retained;  // By topic.
  std::unordered_map<std::string, record::RetainTimestamp>
      stamps;  // The same, and for removals too.
  std::map<Serial, StoredTransaction> transactions;
  std::set<std::pair<Serial, Recipient>> receipts;
  std::map<std::uint64_t, std::string> metadata;
  std::map<Serial, StoredDelay> delays;
  std::map<std::uint64_t, std::shared_ptr<StoredMessage>>
      large_messages;  // By where their records end.
  // By view, source and topic.
  std::map<std::tuple<std::uint32_t, std::string, std::string>, StoredClaim> claims;

  // Only a session partition has these.
  Serial last_serial = 0;
  std::unordered_map<Serial, std::uint64_t> spill_ends;  // The offset past each backlog.
  std::map<std::uint16_t, record::Sequence> sequences;
  std::map<std::uint8_t, Serial> settled;  // By partition.
  std::unordered_map<std::string, StoredHolder> holders;
};

}  // namespace switchyard::durable
