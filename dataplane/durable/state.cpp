#include "dataplane/durable/state.h"

#include <vector>

namespace switchyard::durable {
namespace {

// Applies one frame's records. Each `apply` returns whether its record makes sense.
class FrameReplay {
 public:
  FrameReplay(State& state, const log::Frame& frame) : state_(state), frame_(frame) {}

  template <typename... Records>
  bool apply_one_of(const record::Reader& reader) {
    return (apply_if<Records>(reader) || ...);
  }

 private:
  template <typename Record>
  bool apply_if(const record::Reader& reader) {
    Record record;
    Bytes tail;
    if (!reader.is(record, tail)) return false;
    if constexpr (requires { apply(record, tail); }) {
      return apply(record, tail);
    } else {
      const auto session = state_.sessions.find(Serial{record.session});
      return session == state_.sessions.end() || change(session->second, record, tail);
    }
  }

  std::shared_ptr<StoredMessage> message_of(record::Reference reference) const {
    return reference - 1 < messages_.size() ? messages_[messages_.size() - reference] : nullptr;
  }
  void note(Serial serial) { state_.last_serial = std::max(state_.last_serial, serial); }
  static std::int64_t unwrap(StoredSession& session, std::uint32_t number) {
    return session.last_number +=
           static_cast<std::int32_t>(number - static_cast<std::uint32_t>(session.last_number));
  }
  static StoredDelivery* delivery_of(StoredSession& session, std::uint32_t number) {
    const auto found = session.queue.find(unwrap(session, number));
    return found == session.queue.end() ? nullptr : &found->second;
  }

  bool apply(const record::Session& head, Bytes tail) {
    const std::size_t names = std::size_t{head.client_id_size} + head.username_size;
    if (tail.size() < names) return false;
    StoredSession& session = state_.sessions[Serial{head.session}];
    note(head.session);
    session.head = head;
    session.client_id = tail.substr(0, head.client_id_size);
    session.username = tail.substr(head.client_id_size, head.username_size);
    session.will = tail.substr(names);
    return session.will.empty() || record::is_publish(session.will, mqtt::Version::v5);
  }
  bool apply(const record::End& end, Bytes /*tail*/) {
    state_.sessions.erase(Serial{end.session});
    return true;
  }
  bool apply(const record::Message& message, Bytes packet) {
    messages_.push_back(std::make_shared<StoredMessage>(
        StoredMessage{std::string(packet), message.expires_at, message.version}));
    if (packet.size() >= record::kLeastRepeatedMessage) {
      const std::size_t end = packet.data() + packet.size() - frame_.body.data();
      state_.large_messages[frame_.position + sizeof frame_.header + end] = messages_.back();
    }
    return record::is_publish(packet, message.version);
  }
  bool apply(const record::MessageAgain& again, Bytes /*tail*/) {
    const auto found = state_.large_messages.find(std::uint64_t{again.position});
    messages_.push_back(found != state_.large_messages.end() ? found->second : nullptr);
    return true;
  }
  bool apply(const record::Retain& retain, Bytes stamp) {
    const SharedMessage message = message_of(retain.message);
    if (message == nullptr) return false;
    const mqtt::Publish fields = message->fields();
    if (stamp.size() >= sizeof(record::RetainTimestamp)) {
      state_.stamps[std::string(fields.topic)] = load<record::RetainTimestamp>(stamp.data());
    } else if (!state_.stamps.empty()) {
      state_.stamps.erase(std::string(fields.topic));
    }
    if (fields.payload.empty()) {
      state_.retained.erase(std::string(fields.topic));
    } else {
      state_.retained[std::string(fields.topic)] = message;
    }
    return true;
  }
  bool apply(const record::Transaction& transaction, Bytes /*tail*/) {
    const SharedMessage message = message_of(transaction.message);
    if (message == nullptr) return false;
    note(transaction.transaction);
    state_.transactions[Serial{transaction.transaction}] = {transaction, message};
    const auto session = state_.sessions.find(Serial{transaction.publisher});
    if (transaction.packet_id != 0 && session != state_.sessions.end())
      session->second.held_ids.insert(std::uint16_t{transaction.packet_id});
    return true;
  }
  bool apply(const record::TransactionEnd& transaction_end, Bytes /*tail*/) {
    state_.transactions.erase(Serial{transaction_end.transaction});
    return true;
  }
  bool apply(const record::Receipt& receipt, Bytes /*tail*/) {
    state_.receipts.emplace(Serial{receipt.transaction}, Recipient{receipt.recipient});
    return true;
  }
  bool apply(const record::Delay& delay, Bytes /*tail*/) {
    const SharedMessage message = message_of(delay.message);
    if (message == nullptr) return false;
    state_.delays[Serial{delay.event}] = {delay, message};
    return true;
  }
  bool apply(const record::Throttle& throttle, Bytes tail) {
    if (!apply(throttle.held, tail)) return false;
    state_.delays[Serial{throttle.held.event}].is_throttled = true;
    return true;
  }
  bool apply(const record::Author& author, Bytes tail) {
    const std::shared_ptr<StoredMessage> message = message_of(author.message);
    if (message == nullptr || tail.size() > UINT16_MAX) return false;
    message->author = tail;
    return true;
  }
  bool apply(const record::Derivation& derivation, Bytes tail) {
    const std::shared_ptr<StoredMessage> message = message_of(derivation.message);
    if (message == nullptr || derivation.source_size > tail.size()) return false;
    message->source = tail.substr(0, derivation.source_size);
    message->ancestors = tail.substr(derivation.source_size);
    return message->ancestors.size() % 8 == 0 && message->ancestors.size() <= 64;
  }
  bool apply(const record::ViewClaim& claim, Bytes /*tail*/) {
    const SharedMessage message = message_of(claim.message);
    if (message == nullptr || message->source.empty()) return false;
    const mqtt::Publish fields = message->fields();
    const std::tuple key{std::uint32_t{claim.view}, message->source, std::string(fields.topic)};
    if (fields.payload.empty()) {
      state_.claims.erase(key);
    } else {
      state_.claims[key] = {claim, message};
    }
    return fields.retain;
  }
  bool apply(const record::Delayed& delayed, Bytes /*tail*/) {
    state_.delays.erase(Serial{delayed.event});
    return true;
  }
  bool apply(const record::Metadata& metadata, Bytes text) {
    const std::uint64_t key = metadata.key;
    state_.metadata[key] = text;
    if (text.empty()) state_.metadata.erase(key);
    return true;
  }

  bool apply(const record::LaunchRun& run, Bytes /*tail*/) {
    const auto session = state_.sessions.find(Serial{run.first.session});
    if (session == state_.sessions.end()) return true;
    record::Enqueue enqueue = run.first;
    std::uint16_t packet_id = run.packet_id;
    for (std::uint16_t left = run.count; left > 0; --left) {
      if (!change(session->second, enqueue, {})) return false;
      change(session->second, record::Launch{enqueue.session, enqueue.number, packet_id}, {});
      ++enqueue.number;
      --enqueue.message;
      packet_id = packet_id % UINT16_MAX + 1;
    }
    return true;
  }

  bool apply(const record::Spill& spill, Bytes /*tail*/) {
    note(spill.backlog);
    std::uint64_t& end = state_.spill_ends[Serial{spill.backlog}];
    end = std::max(end, spill.offset + 1);
    return message_of(spill.terms.message) != nullptr && spill.terms.qos <= mqtt::Qos::exactly_once;
  }
  bool apply(const record::LastSerial& last, Bytes /*tail*/) {
    note(last.serial);
    return true;
  }
  bool apply(const record::Sequence& sequence, Bytes /*tail*/) {
    state_.sequences[static_cast<std::uint16_t>(sequence.producer)] = sequence;
    return true;
  }
  bool apply(const record::Settled& settled, Bytes /*tail*/) {
    state_.settled[partition_of(settled.transaction)] = settled.transaction;
    return true;
  }
  bool apply(const record::GroupChoice& choice, Bytes /*tail*/) {
    const auto found = state_.transactions.find(Serial{choice.transaction});
    if (found != state_.transactions.end())
      found->second.choices[Recipient{choice.group}] = choice.partition;
    return true;
  }
  bool apply(const record::Holder& head, Bytes tail) {
    return state_.holders[std::string(tail.substr(0, head.client_id_size))].read(head, tail);
  }
  bool apply(const record::HolderEnd& /*record*/, Bytes client_id) {
    state_.holders.erase(std::string(client_id));
    return true;
  }

  static bool change(StoredSession& session, record::Subscribe subscribe, Bytes filter) {
    if ((subscribe.options & record::Subscribe::kWalking) != 0) {
      session.walking.emplace(filter);
      subscribe.options -= record::Subscribe::kWalking;
    }
    session.subscriptions[std::string(filter)] = subscribe;
    return true;
  }
  static bool change(StoredSession& session, const record::Unsubscribe& /*record*/, Bytes filter) {
    session.subscriptions.erase(std::string(filter));
    session.walking.erase(std::string(filter));
    return true;
  }
  static bool change(StoredSession& session, const record::Walked& /*record*/, Bytes /*tail*/) {
    session.walking.clear();
    return true;
  }
  bool change(StoredSession& session, const record::Enqueue& enqueue, Bytes /*tail*/) {
    // Damage has taken its message. That is no reason to give up the rest of this frame.
    if (enqueue.message - 1 < messages_.size() && message_of(enqueue.message) == nullptr)
      return true;
    StoredDelivery& delivery = session.queue[unwrap(session, enqueue.number)];
    delivery.terms = enqueue;
    delivery.message = message_of(enqueue.message);
    return enqueue.qos == mqtt::Qos::exactly_once ||
           (enqueue.qos == mqtt::Qos::at_least_once && delivery.message != nullptr);
  }
  static bool change(StoredSession& session, const record::Launch& launch, Bytes /*tail*/) {
    if (StoredDelivery* const delivery = delivery_of(session, launch.number))
      delivery->packet_id = launch.packet_id;
    return true;
  }
  static bool change(StoredSession& session, const record::Release& release, Bytes /*tail*/) {
    if (StoredDelivery* const delivery = delivery_of(session, release.number))
      delivery->message.reset();
    return true;
  }
  static bool change(StoredSession& session, const record::Finish& finish, Bytes /*tail*/) {
    session.queue.erase(unwrap(session, finish.number));
    return true;
  }
  static bool change(StoredSession& session, const record::FinishRun& run, Bytes /*tail*/) {
    const std::int64_t first = unwrap(session, run.number);
    session.queue.erase(session.queue.lower_bound(first),
                        session.queue.lower_bound(first + run.count));
    return true;
  }
  static bool change(StoredSession& session, const record::HoldId& hold, Bytes /*tail*/) {
    session.held_ids.insert(std::uint16_t{hold.packet_id});
    return true;
  }
  static bool change(StoredSession& session, const record::FreeId& freed, Bytes /*tail*/) {
    session.held_ids.erase(std::uint16_t{freed.packet_id});
    return true;
  }
  bool change(StoredSession& session, const record::Backlog& backlog, Bytes groups) {
    note(backlog.log);
    session.backlog = backlog;
    if (backlog.log == 0) session.payload_usage.clear();
    // Format 1 did not say.
    session.backlog_has_group_messages = groups.empty() || groups[0] != 0;
    return true;
  }
  static bool change(StoredSession& session, const record::PayloadUsage& usage, Bytes /*tail*/) {
    session.payload_usage[Serial{usage.log}] = usage.bytes;
    if (usage.bytes == 0) session.payload_usage.erase(Serial{usage.log});
    return true;
  }
  static bool change(StoredSession& session, const record::Cutoff& cutoff, Bytes /*tail*/) {
    session.is_cut_off = cutoff.is_untold != 0;
    if (session.is_cut_off) session.subscriptions.clear();
    return true;
  }

  State& state_;
  const log::Frame& frame_;
  std::vector<std::shared_ptr<StoredMessage>> messages_;
};

}  // namespace

bool StoredHolder::read(const record::Holder& its_head, Bytes tail) {
  head = its_head;
  const std::size_t names = std::size_t{head.client_id_size} + head.username_size;
  if (tail.size() < names) return false;
  client_id = tail.substr(0, head.client_id_size);
  username = tail.substr(head.client_id_size, head.username_size);
  will = tail.substr(names);
  return will.empty() || record::is_publish(will, mqtt::Version::v5);
}

const char* State::replay(const log::Frame& frame) {
  using namespace record;
  if (frame.is_gap()) return nullptr;
  FrameReplay replay(*this, frame);
  Reader reader(frame.body);
  while (reader.next()) {
    if (!replay.apply_one_of<Message, LaunchRun, FinishRun, Enqueue, Launch, Finish, Release,
                             Session, End, Subscribe, Unsubscribe, HoldId, FreeId, Backlog, Retain,
                             Transaction, TransactionEnd, Receipt, Metadata, Delay, Delayed,
                             PayloadUsage, Cutoff, MessageAgain, Author, Derivation, ViewClaim,
                             Throttle, Walked, Spill, Sequence, Settled, GroupChoice, Holder,
                             HolderEnd, LastSerial>(reader)) {
      return "a frame holds a record that makes no sense";
    }
  }
  return reader.is_at_end() ? nullptr : "a frame ends within a record";
}

}  // namespace switchyard::durable
