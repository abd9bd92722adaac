// Every back end over real loopback sockets, against the rules that a shard relies on.
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <map>

#include "dataplane/base/doorbell.h"
#include "dataplane/epoll/epoll_transport.h"
#include "dataplane/uring/uring_transport.h"

namespace switchyard {
namespace {

using namespace std::chrono_literals;
using io::Event;
using io::Reading;
using io::SocketId;

class Transport : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const io::KernelSources sources{{listener_.descriptor.get()}, doorbell_.descriptor()};
    const auto use =
        GetParam() == "uring_packed" ? uring::BufferUse::packed : uring::BufferUse::whole;
    auto made = GetParam() == "epoll" ? epoll::make_transport(sources)
                                      : uring::make_transport(sources, use);
    if (!made) GTEST_SKIP() << made.error().message;
    transport_ = std::move(*made);
    transport_->accept(true);
  }

  void poll(Duration timeout = 30s) {
    for (const Event& event : transport_->poll(timeout)) {
      if (event.kind == Event::Kind::accepted) accepted_.push_back(event.handle);
      if (event.kind == Event::Kind::received) received_[event.socket] += event.bytes;
      if (event.kind == Event::Kind::ended) received_[event.socket] += "<end>";
      if (event.kind == Event::Kind::writable) ++writable_;
    }
  }

  Descriptor connect(SocketId id, Reading reading) {
    Descriptor client = std::move(*io::connect_to(listener_.bound));
    while (accepted_.empty()) poll();
    transport_->open(id, accepted_.back());
    transport_->read(id, reading);
    accepted_.clear();
    return client;
  }

  static std::size_t send(const Descriptor& client, Bytes bytes) {
    return std::max<ssize_t>(0, ::send(client.get(), bytes.data(), bytes.size(), MSG_DONTWAIT));
  }

  io::ListeningSocket listener_ = std::move(*io::listen_on({"127.0.0.1", 0}));
  Doorbell doorbell_;
  std::unique_ptr<io::Transport> transport_;
  std::vector<io::Handle> accepted_;
  std::map<SocketId, std::string> received_;
  int writable_ = 0;
};

TEST_P(Transport, FarMoreThanItsBuffersHoldArrivesWholeFromEverySender) {
  constexpr std::uint32_t kSenders = 300;
  std::vector<Descriptor> clients;
  std::vector<std::string> streams;
  for (std::uint32_t index = 0; index < kSenders; ++index) {
    clients.push_back(connect(SocketId{index}, Reading::on));
    std::string& stream = streams.emplace_back();
    while (stream.size() < (index < 4 ? 3 * kMiB : 1000))
      stream += std::to_string(stream.size() + index);
  }
  std::vector<Bytes> unsent(streams.begin(), streams.end());
  for (std::uint32_t finished = 0; finished < kSenders; poll(1ms)) {
    finished = 0;
    for (std::uint32_t index = 0; index < kSenders; ++index) {
      if (!unsent[index].empty()) unsent[index].remove_prefix(send(clients[index], unsent[index]));
      if (unsent[index].empty()) clients[index] = {};
      finished += received_[SocketId{index}].ends_with("<end>") ? 1 : 0;
    }
  }
  for (std::uint32_t index = 0; index < kSenders; ++index)
    ASSERT_TRUE(received_[SocketId{index}] == streams[index] + "<end>");
}

TEST_P(Transport, FastSendersDoNotStarveAQuietOneOrEachOther) {
  std::vector<Descriptor> clients;
  for (std::uint32_t index = 0; index < 5; ++index)
    clients.push_back(connect(SocketId{index}, Reading::on));
  const std::string flood(kMiB, 'x');
  std::vector<std::size_t> totals(5);
  for (int turn = 0; turn < 40; ++turn) {
    for (std::size_t index = 1; index < clients.size(); ++index) {
      while (send(clients[index], flood) != 0) {
      }
    }
    if (turn == 10) send(clients[0], "quiet");
    poll();
    if (turn < 20) received_.erase(received_.upper_bound(SocketId{0}), received_.end());
    for (auto& [id, bytes] : received_)
      totals[static_cast<std::size_t>(id)] += std::exchange(bytes, {}).size();
  }
  for (const std::size_t total : totals) EXPECT_GT(total, 0);
}

TEST_P(Transport, ASocketThatReadOnceMovesWithoutLosingAByte) {
  const Descriptor client = connect(SocketId{0}, Reading::once);
  send(client, "first");
  while (received_.empty()) poll();
  send(client, "second");
  poll(0s);
  transport_->open(SocketId{1}, transport_->detach(SocketId{0}, 0));
  transport_->read(SocketId{1}, Reading::on);
  while (received_.size() < 2) poll();
  EXPECT_EQ(received_[SocketId{0}], "first");
  EXPECT_EQ(received_[SocketId{1}], "second");
}

TEST_P(Transport, ClosingReachesThePeerAndNothingOfItReachesTheNextSocket) {
  const Descriptor old = connect(SocketId{0}, Reading::on);
  poll(0s);
  send(old, "stale");
  transport_->close(SocketId{0});
  const Descriptor fresh = connect(SocketId{0}, Reading::on);
  send(fresh, "fresh");
  while (received_.empty()) poll();
  EXPECT_EQ(received_[SocketId{0}], "fresh");
  char byte = 0;
  EXPECT_LE(recv(old.get(), &byte, 1, 0), 0);
}

TEST_P(Transport, AShortSendIsFollowedByWritableOnceThePeerReads) {
  const Descriptor client = connect(SocketId{0}, Reading::off);
  std::string bytes(kMiB, 'x');
  iovec parts[] = {{bytes.data(), 10}, {bytes.data(), bytes.size() - 10}};
  io::Send each{SocketId{0}, parts, bytes.size()};
  std::int64_t unread = 0;
  do {
    transport_->send({&each, 1});
    ASSERT_GE(each.sent, 0);
    unread += each.sent;
  } while (each.sent == std::ssize(bytes));
  while (unread > 0) unread -= recv(client.get(), bytes.data(), bytes.size(), 0);
  while (writable_ == 0) poll();
  poll(0s);
  EXPECT_EQ(writable_, 1);
}

INSTANTIATE_TEST_SUITE_P(, Transport, ::testing::Values("uring_packed", "uring_whole", "epoll"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace switchyard
