// The admin port when every connection is taken.
#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <poll.h>

#include <algorithm>
#include <latch>

#include "control/net/http_server.h"
#include "control/net/request_queue.h"

namespace switchyard::net {
namespace {

class AdminCrowd : public ::testing::Test {
 protected:
  static constexpr std::size_t kSeats = HttpServer::kMostActive;
  static constexpr std::size_t kQueued = 3 * kSeats;
  static constexpr std::size_t kInactive = 2 * kQueued;

  // Once it has begun, a request for /work stays in its handler until `may_finish_`.
  AdminCrowd() {
    server_.serve({[this](const std::shared_ptr<HttpExchange>& exchange) {
      const std::string target = exchange->head().target;
      if (target == "/queued") return work_in_queue(exchange);
      if (target != "/") has_begun_.count_down();
      if (target == "/work") may_finish_.wait();
      exchange->read_body(kMiB, [=](const HttpBody& body) {
        exchange->respond({body.error ? body.error->status : 200,
                           std::string(target == "/large" ? 8 * kMiB : 1, 'a')});
      });
    }});
  }
  void TearDown() override { server_.stop(); }

  void work_in_queue(const std::shared_ptr<HttpExchange>& exchange) {
    exchange->defer();
    const Result<> queued = queue_.submit(0, [this, exchange] {
      ++at_work_;
      may_finish_.wait();
      queue_.finish();
      exchange->respond({});
    });
    queued ? is_queue_full_.count_down() : exchange->respond({503});
  }

  Descriptor client_that_sends(Bytes text) const {
    Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(server_.bound().port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    EXPECT_EQ(send(client.get(), text.data(), text.size(), MSG_NOSIGNAL), text.size());
    return client;
  }

  std::vector<Descriptor> crowd_that_sends(Bytes text, std::size_t size = kSeats) const {
    std::vector<Descriptor> crowd;
    while (crowd.size() < size) crowd.push_back(client_that_sends(text));
    return crowd;
  }

  static bool is_answered(const Descriptor& client) {
    std::string start(12, '\0');
    recv(client.get(), start.data(), start.size(), MSG_WAITALL);
    return start == "HTTP/1.1 200";
  }

  std::latch has_begun_{kSeats};
  std::latch may_finish_{1};
  std::latch is_queue_full_{kQueued};
  std::atomic<std::size_t> at_work_{0};
  HttpServer server_{std::move(*io::listen_on({"127.0.0.1", 0})), nullptr, kInactive};
  RequestQueue queue_{kQueued, "requests"};
};

constexpr Bytes kWholeRequest = "GET / HTTP/1.1\r\n\r\n";

// Had the newcomer waited for time limits, those of the whole crowd would have passed together.
TEST_F(AdminCrowd, SilentConnectionsMakeRoomAndThoseLeftAreStillServed) {
  const std::vector<Descriptor> crowd = crowd_that_sends("", 4 * kSeats);
  EXPECT_TRUE(is_answered(client_that_sends(kWholeRequest)));
  for (const Descriptor& client : crowd)
    send(client.get(), kWholeRequest.data(), kWholeRequest.size(), MSG_NOSIGNAL);
  const auto served = std::count_if(crowd.begin(), crowd.end(), is_answered);
  EXPECT_GT(served, 0);
  EXPECT_LT(served, kSeats);
}

TEST_F(AdminCrowd, WhenNoMoreMayBeOpenTheLongestIdleMakesRoom) {
  std::vector<Descriptor> idle;
  while (idle.size() < kSeats + kInactive - 1) {
    idle.push_back(client_that_sends(kWholeRequest));
    ASSERT_TRUE(is_answered(idle.back()));
  }
  // It takes the last place, and is younger than the others.
  const Descriptor silent = client_that_sends("");
  EXPECT_TRUE(is_answered(client_that_sends(kWholeRequest)));
  const auto is_closed = [](const Descriptor& client) {
    pollfd watched{client.get(), POLLRDHUP};
    return poll(&watched, 1, 0) == 1;
  };
  EXPECT_TRUE(is_closed(idle.front()));
  EXPECT_EQ(std::ranges::count_if(idle, is_closed), 1);
}

TEST_F(AdminCrowd, AStalledBodyMakesRoomAndTheOthersMayStillFinish) {
  const std::vector<Descriptor> crowd =
      crowd_that_sends("PUT /body HTTP/1.1\r\nContent-Length: 2\r\n\r\na");
  has_begun_.wait();
  EXPECT_TRUE(is_answered(client_that_sends(kWholeRequest)));
  for (const Descriptor& client : crowd) send(client.get(), "b", 1, MSG_NOSIGNAL);
  const auto finished = std::count_if(crowd.begin(), crowd.end(), is_answered);
  EXPECT_GT(finished, 0);
  EXPECT_LT(finished, kSeats);
}

TEST_F(AdminCrowd, AnUnreadAnswerMakesRoomAndTheOthersAreStillWhole) {
  const std::vector<Descriptor> crowd = crowd_that_sends("GET /large HTTP/1.1\r\n\r\n");
  has_begun_.wait();
  EXPECT_TRUE(is_answered(client_that_sends(kWholeRequest)));
  std::string answer(8 * kMiB, '\0');
  const auto whole = std::count_if(crowd.begin(), crowd.end(), [&](const Descriptor& client) {
    return recv(client.get(), answer.data(), answer.size(), MSG_WAITALL) == std::ssize(answer);
  });
  EXPECT_GT(whole, 0);
  EXPECT_LT(whole, kSeats);
}

TEST_F(AdminCrowd, RequestsThatAreBeingWorkedOnKeepTheirPlaces) {
  const std::vector<Descriptor> crowd = crowd_that_sends("GET /work HTTP/1.1\r\n\r\n");
  has_begun_.wait();
  const std::vector<Descriptor> later = crowd_that_sends(kWholeRequest);
  may_finish_.count_down();
  EXPECT_TRUE(std::all_of(crowd.begin(), crowd.end(), is_answered));
  EXPECT_TRUE(std::all_of(later.begin(), later.end(), is_answered));
}

TEST_F(AdminCrowd, QueuedRequestsTakeNoSeatAndThosePastTheQueueAreRefusedAtOnce) {
  constexpr Bytes kQueuedRequest = "GET /queued HTTP/1.1\r\n\r\n";
  const std::vector<Descriptor> crowd = crowd_that_sends(kQueuedRequest, kQueued);
  is_queue_full_.wait();
  const std::vector<Descriptor> refused = crowd_that_sends(kQueuedRequest);
  EXPECT_TRUE(std::none_of(refused.begin(), refused.end(), is_answered));
  EXPECT_TRUE(is_answered(client_that_sends(kWholeRequest)));
  EXPECT_LE(at_work_, RequestQueue::kMostAtWork);
  may_finish_.count_down();
  EXPECT_TRUE(std::all_of(crowd.begin(), crowd.end(), is_answered));
  EXPECT_EQ(at_work_, kQueued);
}

}  // namespace
}  // namespace switchyard::net
