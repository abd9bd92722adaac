#include "dataplane/tcp/migration.h"

namespace switchyard::tcp {
namespace {

// Behind it come the send queue, the unread bytes, and each piece beyond a gap after its range.
// What the peer has reported by SACK stays behind: it will report that again.
struct ExportHeader {
  Flow flow;
  State state;
  ConnectionVariables variables;
  TcpSender::Variables sending;
  Receiver::Variables receiving;
  std::size_t queued_bytes;
  std::size_t unread_bytes;
};

Bytes take(Bytes& from, std::size_t size) {
  const Bytes taken = from.substr(0, size);
  from.remove_prefix(size);
  return taken;
}

}  // namespace

std::string export_connection(Stack& stack, Connection& connection) {
  const TcpSender& sender = connection.sender;
  const Receiver& receiver = connection.receiver;
  const ExportHeader head{
      connection.flow,     connection.state,      connection, sender.at, receiver.at,
      sender.queue.size(), receiver.unread.size()};
  std::string exported(bytes_of(head));
  exported.append(sender.queue.bytes()).append(receiver.unread.bytes());
  if (receiver.reassembly != nullptr) {
    receiver.reassembly->for_each([&](Sequence begin, Bytes bytes) {
      const Range range{begin, begin + static_cast<std::uint32_t>(bytes.size())};
      exported.append(bytes_of(range)).append(bytes);
    });
  }
  stack.change(connection, connection.state, UserState::gone);
  stack.finish(connection);
  return exported;
}

void import_connection(Stack& stack, Bytes exported) {
  const auto head = load<ExportHeader>(take(exported, sizeof(ExportHeader)).data());
  Connection* const opened = stack.connections.find(head.flow);
  SWITCHYARD_ASSERT(opened == nullptr || opened->state == State::arriving);
  Connection& connection = opened != nullptr ? *opened : stack.add_connection(head.flow);
  const bool was_told_to_finish = connection.sender.at.fin == TcpSender::Fin::queued;

  static_cast<ConnectionVariables&>(connection) = head.variables;
  connection.sender.at = head.sending;
  connection.receiver.at = head.receiving;
  connection.sender.queue.append(take(exported, head.queued_bytes));
  connection.receiver.unread.append(take(exported, head.unread_bytes));
  while (!exported.empty()) {
    const auto range = load<Range>(take(exported, sizeof(Range)).data());
    if (!connection.receiver.keep_for_later(range.begin, take(exported, range.size()), stack.pool))
      stack.counters[Drop::no_memory].add();
  }
  stack.change(connection, head.state, opened != nullptr ? connection.user : UserState::awaited);

  if (was_told_to_finish) stack.sockets.finish_sending(connection);
  if (connection.state != State::closed) stack.timeouts.restart(connection);
  if (connection.ack_due != AckDue::no) stack.transmitter.owe_ack(connection, connection.ack_due);
  stack.transmitter.schedule(connection);
  stack.sockets.notify(connection);
  if (connection.user == UserState::gone) stack.sockets.begin_close(connection);
}

}  // namespace switchyard::tcp
