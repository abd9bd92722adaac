#include "dataplane/durable/partition_import.h"

#include "dataplane/log/recovery.h"

namespace switchyard::durable {

namespace {

using Spills =
    std::map<std::pair<Serial, std::uint64_t>, StoredDelivery>;  // By backlog and offset.

// The replay has checked the records.
void gather_spills(const log::Frame& frame, const std::map<Serial, std::uint64_t>& cursors,
                   Spills& spills) {
  std::vector<SharedMessage> messages;
  for (record::Reader reader(frame.is_gap() ? Bytes() : frame.body); reader.next();) {
    Bytes tail;
    if (record::Message head; reader.is(head, tail))
      messages.push_back(std::make_shared<StoredMessage>(
          StoredMessage{std::string(tail), head.expires_at, head.version}));
    record::Spill spill{};
    const auto cursor =
        reader.is(spill, tail) ? cursors.find(Serial{spill.backlog}) : cursors.end();
    if (cursor != cursors.end() && spill.offset >= cursor->second &&
        spill.terms.qos != mqtt::Qos::at_most_once && spill.terms.message <= messages.size())
      spills[{cursor->first, std::uint64_t{spill.offset}}] = {
          spill.terms, messages[messages.size() - spill.terms.message]};
  }
}

// An ended session's backlog is still owed to shared groups.
void take_backlog(State& state, StoredSession& session, const Spills& spills, Serial& last_serial) {
  const Serial id = std::exchange(session.backlog, {}).log;
  std::int64_t number = session.queue.empty() ? 0 : session.queue.rbegin()->first;
  for (auto spill = spills.lower_bound({id, 0}); spill != spills.end() && spill->first.first == id;
       ++spill) {
    const StoredDelivery& delivery = spill->second;
    if (!session.client_id.empty()) {
      ++number;
      (session.queue[number] = delivery).terms.number = static_cast<std::uint32_t>(number);
    } else if (delivery.terms.group != 0) {
      ++last_serial;
      state.transactions[last_serial] = {{last_serial, 0, delivery.terms.group}, delivery.message};
    }
  }
}

}  // namespace

Result<State> import_partition(io::Folder& folder, const log::Extent& extent, Serial& last_serial) {
  State stored;
  Result<> read =
      log::read_all(folder, extent, [&](const log::Frame& frame) { return stored.replay(frame); });
  std::map<Serial, std::uint64_t> cursors;
  for (const auto& [serial, session] : stored.sessions) {
    if (session.backlog.log != 0) cursors[Serial{session.backlog.log}] = session.backlog.offset;
  }
  Spills spills;
  if (read && !cursors.empty()) {
    read = log::read_all(folder, extent, [&](const log::Frame& frame) -> const char* {
      gather_spills(frame, cursors, spills);
      return nullptr;
    });
  }
  if (!read) return read.error();

  State state;
  std::map<Serial, Serial> serials;
  for (auto& [serial, session] : stored.sessions) {
    take_backlog(state, session, spills, last_serial);
    if (session.client_id.empty()) continue;
    session.head.session = serials[serial] = ++last_serial;
    state.sessions[last_serial] = std::move(session);
  }
  for (const auto& [serial, transaction] : stored.transactions) {
    ++last_serial;
    state.transactions[last_serial] = {
        {last_serial, serials[Serial{transaction.head.publisher}], transaction.head.group},
        transaction.message};
  }
  return state;
}

}  // namespace switchyard::durable
