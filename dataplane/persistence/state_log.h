// Writes the shard's state log, or a session partition's: what persistent sessions and retained
// topics become. All that a turn writes here and to backlogs is committed together. One shard's
// thread only.
#pragma once

#include "dataplane/durable/state.h"
#include "dataplane/log/storage.h"
#include "dataplane/message/author.h"
#include "dataplane/persistence/fwd.h"

namespace switchyard {

class StateLog {
 public:
  // Counts the messages that have been written, from 1. It is good until the turn ends.
  using Written = std::uint64_t;

  StateLog(Runtime& runtime, log::Storage& storage, const log::Name& name,
           durable::Serial last_serial);

  log::Log& log() { return log_; }
  // A partition's log is closed while this shard does not lead it. What is written then is ignored.
  void close() { is_open_ = false; }
  void open(durable::Serial last_serial) {
    is_open_ = true;
    last_serial_ = last_serial;
  }
  bool is_open() const { return is_open_; }
  durable::Serial take_serial() { return ++last_serial_; }
  durable::Serial next_serial() const { return last_serial_ + 1; }

  template <typename Record, typename... Tails>
  void write(const Record& record, Tails... tails) {
    if (!is_open_) return;
    durable::record::put_record(
        storage_.append(log_, durable::record::size_of(record, tails...), 1), record, tails...);
  }
  Written write_message(const Message& message);
  Written write_message(Bytes packet, mqtt::Version version, Instant expires);
  // A large message that is in the log already is only referred to.
  Written write_message_once(const Message& message);
  // Of the message that was written last.
  void write_author(const Author& author) {
    if (!author.bytes().empty()) write(durable::record::Author{1}, author.bytes());
  }
  std::int64_t stored_time(Instant instant) const;
  durable::record::Reference reference_to(Written message) const {
    return message == 0 ? 0 : static_cast<std::uint32_t>(messages_ - message + 1);
  }

  // A message as a state log or a backlog holds it, and the way back.
  durable::record::Message describe(mqtt::Version version, Instant expires) const {
    return {stored_time(expires), version};
  }
  durable::record::Message describe(const Message& message) const {
    return describe(message.version(), message.expires());
  }
  Message revive(Bytes packet, mqtt::Version version, std::int64_t expires_at);
  Message revive(const durable::StoredMessage& stored) {
    return revive(stored.packet, stored.version, stored.expires_at);
  }

  // Call when a snapshot begins, since all that lies before it will be removed.
  void forget_messages() { kept_from_ = log_.end().position; }
  void end_turn();

 private:
  Runtime& runtime_;
  log::Storage& storage_;
  log::Log& log_;
  durable::Serial last_serial_;
  Written messages_ = 0;
  std::uint64_t kept_from_ = 0;
  bool is_open_ = true;
};

}  // namespace switchyard
