#include "dataplane/shard/payload_checks.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

PayloadChecks::Readiness PayloadChecks::check_or_queue(Ticket& ticket,
                                                       const mqtt::Publish& message) {
  const Validation::Live* const live = shard_.validation.event_of(message.topic);
  const std::shared_ptr<const catalog::Schema> schema = live ? live->event->schema : nullptr;
  // The event may have changed since the check was asked for.
  if (ticket && ticket->schema != schema) ticket.reset();
  catalog::Validator& validator = shard_.validation.validator();
  if (!schema) return Readiness(&validator);
  const std::optional<catalog::Validator::Outcome> outcome =
      ticket ? ticket->outcome
             : validator.check_within(*schema, message.payload, Pacer::kStepsOfABatch);
  if (outcome) {
    ticket.reset();
    validator.remember(*schema, message.payload, *outcome);
    return Readiness(&validator);
  }
  if (!ticket) {
    ticket =
        std::make_shared<Check>(Check{schema, [payload = message.payload] { return payload; }});
    queue_.push_back(ticket);
  }
  return nullptr;
}

PayloadChecks::Readiness PayloadChecks::prepare(Ticket& ticket, const mqtt::Publish& message) {
  if (steps_of_tasks_ >= Pacer::kStepsATurn) return nullptr;
  const std::uint64_t before = shard_.validation.validator().steps();
  Readiness readiness = check_or_queue(ticket, message);
  steps_of_tasks_ += shard_.validation.validator().steps() - before;
  return readiness;
}

PayloadChecks::Readiness PayloadChecks::prepare(Connection& connection,
                                                const mqtt::Publish& message) {
  Ticket ticket;
  if (auto entry = of_clients_.extract(id_of(connection))) ticket = std::move(entry.mapped());
  if (Readiness readiness = check_or_queue(ticket, message)) return readiness;
  // A payload is the end of its packet.
  ticket->payload = [&connection, size = message.payload.size()] {
    Bytes held = connection.is_open() ? connection.held.bytes() : Bytes();
    if (held.empty()) return held;
    const Bytes packet = mqtt::take_frame(held).packet;
    return packet.substr(packet.size() - size);
  };
  ticket->on_done = [this, &connection] {
    if (connection.is_open()) shard_.ingress.resume(*connection.session);
  };
  of_clients_.emplace(id_of(connection), std::move(ticket));
  return nullptr;
}

std::size_t PayloadChecks::start_next() {
  const Ticket check = queue_.front().lock();
  queue_.pop_front();
  if (!check) return 1;
  is_busy_ = true;
  // The other thread only passes `asker` on, so a check is made and destroyed on its shard.
  shard_.fabric.check_aside([&fabric = shard_.fabric, index = shard_.index, schema = check->schema,
                             payload = std::string(check->payload()),
                             asker = std::weak_ptr(check)](catalog::Validator& validator) {
    fabric.post(index, [asker, outcome = validator.check(*schema, payload)](Shard& shard) {
      shard.payload_checks.is_busy_ = false;
      if (const Ticket done = asker.lock()) {
        done->outcome = outcome;
        if (done->on_done) done->on_done();
      }
      return Progress::done;
    });
  });
  return 1;
}

}  // namespace switchyard
