#include <gtest/gtest.h>
#include <openssl/x509.h>

#include "dataplane/framing/proxy_header.h"
#include "dataplane/framing/tls_context.h"
#include "dataplane/framing/websocket_upgrade.h"
#include "tests/support/websocket_client.h"

namespace switchyard::framing {
namespace {

using namespace std::string_literals;
using testing::kUpgradeRequest;
using testing::masked_frame;

const std::string kBinary = "\r\n\r\n\0\r\nQUIT\n"s;
const std::string kProxyV2 = kBinary + "\x21\x11\0\x0f\xc0\0\2\7\xc0\0\2\1\x10\x92\x07\x5b\4\0\0"s;

TEST(Proxy, GivesTheClientOnlyOnceTheHeaderIsWhole) {
  const std::pair<std::string, const char*> rows[] = {
      {"PROXY TCP4 192.0.2.7 192.0.2.1 4242 1883\r\n", "192.0.2.7:4242"},
      {"PROXY TCP6 2001:DB8:0::7 ::1 0 65535\r\n", "[2001:db8::7]:0"},
      {"PROXY UNKNOWN anything\r\n", ""},
      {kProxyV2, "192.0.2.7:4242"},
      {kBinary + "\x21\x21\0\x24"s + std::string(15, 0) + "\1" + std::string(16, 0) + "\0\7\0\1"s,
       "[::1]:7"},
      {kBinary + "\x20\0\0\0"s, ""},
  };
  for (const auto& [bytes, client] : rows) {
    const ProxyHeader whole = read_proxy_header(bytes + "more");
    EXPECT_EQ(whole.size, bytes.size()) << bytes;
    EXPECT_EQ(whole.client, client);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      const ProxyHeader part = read_proxy_header(bytes.substr(0, size));
      EXPECT_TRUE(part.size == 0 && !part.fault) << bytes << " cut at " << size;
    }
  }
}

TEST(Proxy, RefusesAMalformedHeader) {
  for (const std::string& bytes :
       {"\x10"s, "PROXY \r\n"s, "PROXY TCP4 ::1 ::1 1 1\r\n"s, "PROXY TCP6 ::1 ::1 65536 1\r\n"s,
        "PROXY TCP6 ::1 ::1 01 1\r\n"s, "PROXY TCP6 ::1 ::1 1 1 \r\n"s,
        "PROXY TCP6 ::1\0x ::1 1 1\r\n"s, "PROXY UNKNOWN" + std::string(94, ' '),
        kBinary + "\x11\x11\0\0"s, kBinary + "\x21\x11\0\1x"s, kBinary + "\x21\x41\0\0"s,
        kBinary + "\x21\x11\x10\0"s})
    EXPECT_TRUE(read_proxy_header(bytes).fault) << bytes;
}

TEST(WebSocket, AnswersEachRequestWithItsStatus) {
  const Bytes rows[][3] = {
      {"", "", "Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"},
      {"Connection: Upgrade", "connection:keep-alive, upgrade ", " 101 "},
      {"l: mqtt", "l: chat, mqttv3.1", "Protocol: mqttv3.1\r\n"},
      {"l: mqtt", "l: mqttv3.1\r\nSec-WebSocket-Protocol: mqtt", "Protocol: mqtt\r\n"},
      {"l: mqtt", "l: chat", " 400 "},
      {"GET", "POST", " 400 "},
      {"1.1", "1.0", " 400 "},
      {"Host", "Guest", " 400 "},
      {"Host:", "Host", " 400 "},
      {"ZQ==", "", " 400 "},
      {": 13", ": 8", " 426 "},
      {": websocket", ": h2c", " 426 "},
  };
  for (const auto& [from, to, expected] : rows) {
    std::string request(kUpgradeRequest);
    const Upgrade upgrade = read_upgrade(request.replace(request.find(from), from.size(), to));
    EXPECT_NE(upgrade.response.find(expected), Bytes::npos) << to << upgrade.response;
    EXPECT_EQ(static_cast<bool>(upgrade.fault), expected.starts_with(" 4")) << to;
  }
  EXPECT_EQ(read_upgrade("GET " + std::string(kLargestUpgradeRequest - 4, 'a')).fault.reason,
            RejectReason::websocket_request_too_large);
}

TEST(WebSocket, ABadFrameEndsTheStreamAfterWhatCameBefore) {
  for (const std::string& bad :
       {"\x82\1a"s, "\xC2\x80mask"s, "\x83\x80mask"s, "\x82\xFF\x80\0\0\0\0\0\0\0mask"s,
        masked_frame("a", Opcode::text), masked_frame("a", Opcode::continuation),
        masked_frame("", Opcode::binary, false) + masked_frame("a"),
        masked_frame("", Opcode::ping, false), masked_frame(std::string(126, 'a'), Opcode::ping),
        masked_frame("\3", Opcode::close), masked_frame("\3\xED", Opcode::close)}) {
    FrameReader reader;
    ScratchBuffer payloads;
    EXPECT_TRUE(reader.read(masked_frame("good") + bad + masked_frame("late"), payloads)) << bad;
    EXPECT_EQ(payloads.bytes(), "good");
  }
}

TEST(Tls, RecordsAreCopiedWholeAtEveryDistanceWithinAPage) {
  constexpr std::size_t kSize = 5000;
  constexpr std::size_t kApart = 8 * kKiB;
  for (std::size_t lead = 0; lead <= 2 * kCacheLine; ++lead) {
    std::string memory(2 * kApart, '-');
    for (std::size_t at = 0; at < kApart; ++at) memory[at] = static_cast<char>(at % 251);
    std::string expected = memory;
    expected.replace(kApart + lead, kSize, memory, 0, kSize);
    copy_records(&memory[kApart + lead], Bytes(memory).substr(0, kSize));
    EXPECT_TRUE(memory == expected) << lead;
  }
}

TEST(Tls, OnlyOnePrintableCommonNameIsAUserName) {
  const std::pair<std::vector<std::string>, const char*> rows[] = {
      {{"Zoë"}, "Zoë"}, {{}, ""},       {{"a", "b"}, ""},
      {{"a\0b"s}, ""},  {{"a\nb"}, ""}, {{std::string(257, 'a')}, ""}};
  for (const auto& [names, expected] : rows) {
    X509* const certificate = X509_new();
    for (const std::string& name : names) {
      X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                 V_ASN1_UTF8STRING,
                                 reinterpret_cast<const unsigned char*>(name.data()),
                                 static_cast<int>(name.size()), -1, 0);
    }
    EXPECT_EQ(usable_name_of(certificate), expected);
    X509_free(certificate);
  }
}

}  // namespace
}  // namespace switchyard::framing
