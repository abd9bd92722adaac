#include <gtest/gtest.h>

#include "dataplane/mqtt/client_packets.h"
#include "dataplane/mqtt/encode.h"
#include "dataplane/mqtt/plain.h"

namespace switchyard::mqtt {
namespace {

using namespace std::string_literals;

Frame frame_of(Bytes packet) { return take_frame(packet); }

// The boundaries are those of table 1-1 in MQTT 5.
TEST(Varint, ChangesLengthAtTheStandardsBoundaries) {
  const std::pair<std::uint32_t, std::string> rows[] = {{0, "\x00"s},
                                                        {127, "\x7F"},
                                                        {128, "\x80\x01"},
                                                        {16'383, "\xFF\x7F"},
                                                        {16'384, "\x80\x80\x01"},
                                                        {2'097'151, "\xFF\xFF\x7F"},
                                                        {2'097'152, "\x80\x80\x80\x01"},
                                                        {268'435'455, "\xFF\xFF\xFF\x7F"}};
  for (const auto& [value, bytes] : rows) {
    EXPECT_EQ(Writer().varint(value).bytes(), bytes);
    EXPECT_EQ(varint_size(value), bytes.size());
    EXPECT_EQ(Reader(bytes).varint(), value);
    EXPECT_EQ(read_header("\x30" + bytes).packet_size, 1 + bytes.size() + value);
    EXPECT_EQ(read_header("\x30" + bytes.substr(0, bytes.size() - 1)).packet_size,
              Header::kUnknown);
  }
  for (const std::string& bad : {"\x80\x00"s, "\x80"s, "\x80\x80\x80\x80\x01"s}) {
    Reader reader(bad);
    reader.varint();
    EXPECT_FALSE(reader.ok());
  }
}

TEST(Text, IsStrictUtf8WithoutNul) {
  for (const char* good :
       {"", "plain", "\xC2\x80", "\xEF\xBB\xBF", "\xED\x9F\xBF", "\xF4\x8F\xBF\xBF"})
    EXPECT_TRUE(is_valid_text(good)) << good;
  for (const std::string& bad : {"\x00"s, "\x80"s, "\xC1\xBF"s, "\xE0\x9F\xBF"s, "\xED\xA0\x80"s,
                                 "\xF4\x90\x80\x80"s, "\xE2\x82"s, "\xC2\x41"s, "\xFF"s}) {
    EXPECT_FALSE(is_valid_text(bad)) << bad;
  }
}

TEST(Text, IsCheckedAtEveryPlaceInALongString) {
  for (std::size_t at = 0; at < 20; ++at) {
    for (const std::string& bad : {"\x00"s, "\x80"s})
      EXPECT_FALSE(is_valid_text(std::string(20, 'a').replace(at, 1, bad)));
    EXPECT_TRUE(is_valid_text(std::string(20, 'a').replace(at, 1, "\x01\xC2\x80")));
  }
}

TEST(Topic, TheShortCutsNoticeEveryByteAtEveryLength) {
  for (std::size_t size = 1; size < 70; ++size) {
    const std::string plain(size, 'a');
    ASSERT_TRUE(is_plain_topic(plain) && is_same_text(plain, std::string(size, 'a')));
    for (std::size_t at = 0; at < size; ++at) {
      for (const char byte : {'+', '#', '\0', '\x80'}) {
        std::string topic = plain;
        topic[at] = byte;
        ASSERT_FALSE(is_plain_topic(topic) || is_same_text(topic, plain)) << size << " " << at;
        ASSERT_TRUE(check_publish({.topic = topic}, 256));
      }
    }
  }
}

TEST(Publish, HasTheStandardsLayoutInEachVersion) {
  const Publish publish{"a/b", "hi", Qos::at_least_once, true, false, 10, "\x01\x01"};
  EXPECT_EQ(encode_publish(publish, Version::v311),
            "\x33\x09\x00\x03"
            "a/b\x00\x0Ahi"s);
  EXPECT_EQ(encode_publish(publish, Version::v5),
            "\x33\x0C\x00\x03"
            "a/b\x00\x0A\x02\x01\x01hi"s);
}

TEST(Connect, IsCheckedFieldByField) {
  const std::pair<std::string, Reason> rows[] = {
      {"\x00\x04MQTT\x04\x02\x00\x3C\x00\x01x"s, Reason::success},
      {"\x00\x06MQIsdp\x03\xC2\x00\x3C\x00\x01x"s, Reason::success},
      {"\x00\x04MQTT\x05\x42\x00\x3C\x00\x00\x00\x00\x01p"s, Reason::success},
      {"\x00\x04MQTT\x04\x42\x00\x3C\x00\x00\x00\x01p"s, Reason::malformed_packet},
      {"\x00\x04MQTT\x03\x02\x00\x3C\x00\x01x"s, Reason::unsupported_protocol_version},
      {"\x00\x04HTTP\x04\x02\x00\x3C\x00\x01x"s, Reason::malformed_packet},
      {"\x00\x04MQTT\x04\x03\x00\x3C\x00\x01x"s, Reason::malformed_packet},
      {"\x00\x04MQTT\x04\x22\x00\x3C\x00\x01x"s, Reason::malformed_packet},
      {"\x00\x04MQTT\x04\x82\x00\x3C\x00\x01x"s, Reason::malformed_packet},
      {"\x00\x04MQTT\x04\x02\x00\x3C\x00\x01xy"s, Reason::malformed_packet},
      {"\x00\x04MQTT\x05\x02\x00\x3C\x06\x21\x00\x01\x21\x00\x01\x00\x00"s, Reason::protocol_error},
      {"\x00\x04MQTT\x05\x02\x00\x3C\x02\x17\x02\x00\x00"s, Reason::protocol_error},
      {"\x00\x04MQTT\x05\x02\x00\x3C\x03\x23\x00\x01\x00\x00"s, Reason::malformed_packet},
  };
  for (const auto& [body, reason] : rows) {
    Connect connect;
    EXPECT_EQ(decode_connect(frame_of(Writer().raw(body).packet(0x10)), 256, connect).reason,
              reason)
        << ::testing::PrintToString(body);
  }
}

TEST(Connack, TakesTheFormOfTheClientsVersion) {
  EXPECT_EQ(encode_connack(Version::v5, Reason::not_authorized, false, {}),
            "\x20\x03\x00\x87\x00"s);
  EXPECT_EQ(encode_connack(Version::v311, Reason::not_authorized, false, {}), "\x20\x02\x00\x05"s);
  EXPECT_EQ(encode_connack(Version::v311, Reason::success, true, {}), "\x20\x02\x01\x00"s);
  EXPECT_EQ(encode_connack(Version::v31, Reason::success, true, {}), "\x20\x02\x00\x00"s);
  EXPECT_EQ(encode_connack(Version::v311, Reason::malformed_packet, false, {}), "");
}

TEST(PlainProperties, AreNeverOnesThatTheFullCheckRefusesOrThatHaveAnAlias) {
  Writer writer;
  writer.u8(PropertyId::payload_format).u8(1).u8(PropertyId::message_expiry).u32(60);
  writer.u8(PropertyId::content_type).counted("application/json");
  writer.u8(PropertyId::response_topic).counted("to/me");
  writer.u8(PropertyId::correlation_data).counted("\0\xFF"s);
  for (const Bytes name : {"", "a long name"})
    writer.u8(PropertyId::user_property).counted(name).counted("v");
  const std::string sound = writer.bytes();
  ASSERT_TRUE(are_plain_properties(sound));
  const auto check = [](const std::string& properties) {
    EXPECT_TRUE(!are_plain_properties(properties) ||
                (!check_publish({.topic = "t", .properties = properties}, 1) &&
                 find_property(properties, PropertyId::topic_alias).encoded.empty()))
        << ::testing::PrintToString(properties);
  };
  for (std::size_t at = 0; at < sound.size(); ++at) {
    check(sound.substr(0, at));
    check(sound + sound.substr(at));
    for (int byte = 0; byte < 256; ++byte)
      check(std::string(sound).replace(at, 1, 1, static_cast<char>(byte)));
  }
  check(Writer().u8(PropertyId::topic_alias).u16(1).bytes());
}

}  // namespace
}  // namespace switchyard::mqtt
