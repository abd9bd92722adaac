#include "dataplane/persistence/state_log.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {

namespace stored = durable::record;

StateLog::StateLog(Runtime& runtime, log::Storage& storage, const log::Name& name,
                   durable::Serial last_serial)
    : runtime_(runtime), storage_(storage), log_(storage_.open(name)), last_serial_(last_serial) {
  log_.segment_bytes = runtime.fabric.settings.storage.cycle_bytes / 4;
}

std::int64_t StateLog::stored_time(Instant instant) const {
  return instant == Instant::max() ? durable::kNever
                                   : runtime_.wall_of(instant).time_since_epoch().count();
}

StateLog::Written StateLog::write_message(const Message& message) {
  return write_message(message.packet_at(runtime_.now), message.version(), message.expires());
}

StateLog::Written StateLog::write_message(Bytes packet, mqtt::Version version, Instant expires) {
  write(stored::Message{stored_time(expires), version}, packet);
  return ++messages_;
}

StateLog::Written StateLog::write_message_once(const Message& message) {
  // A message remembers only its place in the shard's own log.
  if (log_.name().kind != log::Kind::state) return write_message(message);
  if (message.logged_at() > kept_from_) {
    write(stored::MessageAgain{message.logged_at()});
    return ++messages_;
  }
  const Written written = write_message(message);
  if (message.packet_at(runtime_.now).size() >= stored::kLeastRepeatedMessage)
    message.note_logged(log_.end().position);
  return written;
}

Message StateLog::revive(Bytes packet, mqtt::Version version, std::int64_t expires_at) {
  Message message(runtime_.pool, packet, version, runtime_.now);
  if (expires_at != durable::kNever) message.set_expiry(runtime_.instant_of(expires_at));
  return message;
}

void StateLog::end_turn() {
  if (log_.growing_frame_bytes() >= 64 * kKiB) log_.seal();
}

}  // namespace switchyard
