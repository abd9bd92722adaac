// Writes the shard's state log: what its persistent sessions and retained topics become. All that a
// turn writes here and to backlogs is committed together. One shard's thread only.
#pragma once

#include "dataplane/durable/state.h"
#include "dataplane/log/storage.h"
#include "dataplane/session/route.h"

namespace switchyard {

class Shard;

inline durable::Recipient recipient_of(const Route& shared) { return shared.sharing->id; }

class StateLog {
 public:
  // Counts the messages that have been written, from 1. It is good until the turn ends.
  using Written = std::uint64_t;

  StateLog(Shard& shard, const log::Name& name, std::uint32_t run);

  log::Log& log() { return log_; }
  durable::Serial take_serial() { return ++last_serial_; }
  durable::Serial next_serial() const { return last_serial_ + 1; }

  template <typename Record, typename... Tails>
  void write(const Record& record, Tails... tails) {
    durable::record::put_record(
        storage_.append(log_, durable::record::size_of(record, tails...), 1), record, tails...);
  }
  Written write_message(const Message& message);
  Written write_message(Bytes packet, mqtt::Version version, Instant expires);
  durable::record::Reference reference_to(Written message) const {
    return message == 0 ? 0 : static_cast<std::uint32_t>(messages_ - message + 1);
  }

  // Makes a session persistent. It must be new.
  void keep(Session& session, durable::Serial serial);
  // Its client id, user, expiry and will, and when it was disconnected.
  void write_session(const Session& session);
  void write_subscription(const Route& route, const Subscriber& subscriber,
                          bool is_walking = false);
  // Takes a delivery into custody. `message` is set if it was 0, so that others can share it.
  void enqueue(Session& session, Delivery& delivery, Written& message);
  void write_delivery(const Session& session, const Delivery& delivery, Written& message);

  durable::record::Session describe(const Session& session) const;
  // A delivery as a state log or a backlog holds it, and the way back.
  durable::record::Message describe(mqtt::Version version, Instant expires) const {
    return {stored_time(expires), version};
  }
  durable::record::Message describe(const Message& message) const {
    return describe(message.version(), message.expires());
  }
  static durable::record::Enqueue describe(const Session& session, Terms terms,
                                           durable::Recipient group, std::uint32_t number = 0);
  static durable::record::Enqueue describe(const Session& session, const Delivery& delivery);
  Message revive(Bytes packet, mqtt::Version version, std::int64_t expires_at);
  static Delivery revive(Message message, const durable::record::Enqueue& terms);

  // Call when a snapshot begins, since all that lies before it will be removed.
  void forget_messages() { kept_from_ = log_.end().position; }
  void end_turn();

 private:
  std::int64_t stored_time(Instant instant) const;
  Written write_message_once(const Message& message);

  Shard& shard_;
  log::Storage& storage_;
  log::Log& log_;
  durable::Serial last_serial_;
  Written messages_ = 0;
  std::uint64_t kept_from_ = 0;
};

}  // namespace switchyard
