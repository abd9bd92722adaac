// The client of outgoing HTTP, against a scripted server on loopback.
#include "control/net/http_client.h"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <future>

#include "dataplane/io/socket.h"

namespace switchyard::net {
namespace {

class OutgoingHttp : public ::testing::Test {
 protected:
  static constexpr std::string_view kOk = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

  std::future<ClientReply> start(ClientRequest request = {.method = "POST", .target = "/"}) {
    request.origin = "http://" + listener_.bound.text();
    request.connect_timeout = request.idle_timeout = std::chrono::minutes(1);
    return std::async(std::launch::async, [this, request] { return client_.send(request); });
  }

  Descriptor next_connection() const {
    pollfd watched{listener_.descriptor.get(), POLLIN};
    poll(&watched, 1, -1);
    return Descriptor(accept(watched.fd, nullptr, nullptr));
  }

  // Gives the head that it has answered.
  static std::string answer(const Descriptor& connection, std::string_view response) {
    std::string head;
    for (char byte = 0; !head.ends_with("\r\n\r\n") && recv(connection.get(), &byte, 1, 0) == 1;)
      head += byte;
    send(connection.get(), response.data(), response.size(), MSG_NOSIGNAL);
    return head;
  }

  Descriptor kept_connection() {
    std::future<ClientReply> reply = start();
    Descriptor connection = next_connection();
    answer(connection, kOk);
    EXPECT_EQ(reply.get().body, "ok");
    return connection;
  }

  const io::ListeningSocket listener_ = std::move(*io::listen_on({"127.0.0.1", 0}));
  HttpClient client_{{}};
};

TEST_F(OutgoingHttp, KeepsItsConnectionSendsTargetsAsTheyAreAndFollowsNoRedirect) {
  const Descriptor connection = kept_connection();
  std::future<ClientReply> reply = start({.method = "GET", .target = "/a/../%2F/.?b=%2B"});
  EXPECT_TRUE(answer(connection, "HTTP/1.1 302 Found\r\nLocation: /\r\nContent-Length: 0\r\n\r\n")
                  .starts_with("GET /a/../%2F/.?b=%2B HTTP/1.1\r\n"));
  EXPECT_EQ(reply.get().status, 302);
}

TEST_F(OutgoingHttp, DoesNotRepeatARequestWhoseKeptConnectionCloses) {
  Descriptor connection = kept_connection();
  std::future<ClientReply> pending = start();
  answer(connection, "");
  connection = {};
  EXPECT_EQ(answer(next_connection(), kOk), "");
  const ClientReply reply = pending.get();
  EXPECT_EQ(reply.failure, ClientFailure::no_answer);
  EXPECT_TRUE(reply.was_sent);
}

TEST_F(OutgoingHttp, RepeatsOneThatMayBeRepeated) {
  Descriptor connection = kept_connection();
  std::future<ClientReply> reply = start({.method = "POST", .target = "/", .may_repeat = true});
  answer(connection, "");
  connection = {};
  answer(next_connection(), kOk);
  EXPECT_EQ(reply.get().body, "ok");
}

TEST_F(OutgoingHttp, ReplacesAKeptConnectionThatTheServerHasClosed) {
  kept_connection();
  kept_connection();
}

TEST_F(OutgoingHttp, SendsALargeBodyUnaskedAndCancellingEndsTheCall) {
  const std::string body(std::size_t{4} << 20, 'x');
  std::future<ClientReply> reply = start({.method = "PUT", .target = "/", .body = body});
  const Descriptor connection = next_connection();
  EXPECT_EQ(answer(connection, "").find("Expect"), std::string::npos);
  client_.cancel();
  EXPECT_EQ(reply.get().failure, ClientFailure::no_answer);
  EXPECT_FALSE(start().get().was_sent);
}

}  // namespace
}  // namespace switchyard::net
