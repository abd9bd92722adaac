#include <gmock/gmock.h>

#include "dataplane/framing/session_tickets.h"
#include "dataplane/framing/tls_stream.h"
#include "tests/support/certificates.h"

namespace switchyard::framing {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using testing::Certificate;

// OpenSSL checks certificates by the machine's clock, so this one starts from it.
struct ShiftedClock final : Clock {
  Instant now() const override { return {}; }
  WallTime wall() const override { return wall_time_now() + shift; }

  std::chrono::seconds shift{};
};

class Tickets : public ::testing::Test {
 protected:
  TlsContext::Shared server(const Certificate& trusted, bool has_list = false) {
    return *TlsContext::for_server({.certificate = root_.path,
                                    .key = root_.path,
                                    .client_ca = trusted.path,
                                    .revocation_list = has_list ? trusted.path : "",
                                    .require_certificate = true,
                                    .username_from_certificate = true},
                                   &clock_);
  }

  // Offers `ticket_`, and keeps the next. Returns whether the session was resumed.
  bool resumes(const TlsContext::Shared& context, const Certificate& device) {
    TlsStream client(*TlsContext::for_load({device.path, device.path}));
    served_.emplace(context);
    client.offer(ticket_);
    ScratchBuffer clear;
    ScratchBuffer down;
    for (int flight = 0; flight < 3; ++flight) {
      ScratchBuffer up;
      EXPECT_FALSE(client.receive(down.bytes(), clear, up));
      down.clear();
      EXPECT_FALSE(served_->receive(up.bytes(), clear, down));
    }
    EXPECT_EQ(served_->certified_name(), "device");
    ticket_ = client.ticket();
    return served_->is_resumed();
  }

  // It resumes until just before the deadline, with a renewed ticket each time, and not after.
  void expect_deadline(const TlsContext::Shared& context, const Certificate& device,
                       std::chrono::seconds deadline) {
    ticket_.reset();
    clock_.shift = 0s;
    EXPECT_FALSE(resumes(context, device));
    for (const std::chrono::seconds shift : {0s, deadline / 2, deadline - 10min}) {
      clock_.shift = shift;
      EXPECT_TRUE(resumes(context, device)) << shift.count();
    }
    clock_.shift = deadline + 10min;
    EXPECT_FALSE(resumes(context, device));
  }

  ShiftedClock clock_;
  Certificate root_{"root", days(100)};
  TlsStream::Ticket ticket_;
  std::optional<TlsStream> served_;
};

TEST_F(Tickets, LastAWeekFromTheFullHandshakeThroughEveryNewKey) {
  expect_deadline(server(root_), Certificate("device", days(100), &root_), kTicketLifetime);
}

TEST_F(Tickets, EndWithTheFirstCertificateOrListThatExpires) {
  expect_deadline(server(root_), Certificate("device", 5h, &root_), 5h);
  const Certificate branch("branch", 3h, &root_);
  expect_deadline(server(root_), Certificate("device", days(100), &branch), 3h);
  root_.add_list(2h);
  expect_deadline(server(root_, true), Certificate("device", days(100), &root_), 2h);
}

TEST_F(Tickets, AreOfOneContext) {
  const Certificate device("device", days(100), &root_);
  EXPECT_FALSE(resumes(server(root_), device));
  EXPECT_FALSE(resumes(server(root_), device));
}

TEST_F(Tickets, KeepTheChainForTheCheckAfterAReload) {
  const Certificate branch("branch", days(100), &root_);
  const Certificate device("device", days(100), &branch);
  const TlsContext::Shared context = server(root_);
  resumes(context, device);
  resumes(context, device);
  ASSERT_TRUE(resumes(context, device));
  EXPECT_FALSE(served_->recheck(*server(root_)));
  EXPECT_TRUE(served_->recheck(*server(Certificate("stranger", days(100)))));
}

TEST(TlsAlgorithms, ANameThatSelectsNothingIsRefused) {
  const Certificate own("own", 1h);
  const auto outcome = [&](std::optional<std::string> TlsSettings::*list, const char* text) {
    TlsSettings settings{own.path, own.path};
    settings.*list = text;
    const Result<TlsContext::Shared> context = TlsContext::for_server(settings);
    return context ? "ok" : context.error().message;
  };
  using ::testing::HasSubstr;
  EXPECT_EQ(outcome(&TlsSettings::ciphers, "DEFAULT:!SHA1 !MD5,@STRENGTH"), "ok");
  EXPECT_THAT(outcome(&TlsSettings::ciphers, "AES128-SHA:AES128-SHAA"), HasSubstr("AES128-SHAA"));
  EXPECT_THAT(outcome(&TlsSettings::ciphers, "eNULL"), HasSubstr("eNULL"));
  EXPECT_THAT(outcome(&TlsSettings::ciphers, "AES:!AES"), HasSubstr("leaves nothing"));
  EXPECT_THAT(outcome(&TlsSettings::ciphers_tls13, "TLS_AES_128_GCM_SHA256:AES"),
              HasSubstr(R"("ciphers_tls13" has "AES")"));
  EXPECT_THAT(outcome(&TlsSettings::ciphers_tls13, ":"), HasSubstr("leaves nothing"));
  EXPECT_EQ(outcome(&TlsSettings::groups, "P-384, X25519"), "ok");
  EXPECT_THAT(outcome(&TlsSettings::groups, "X25519:P-255"), HasSubstr("P-255"));
}

}  // namespace
}  // namespace switchyard::framing
