// Frames as bytes, and the layers below TCP. The literal frames' checksums come from a separate
// implementation of RFC 1071.
#include "dataplane/tcp/ip/checksum.h"
#include "dataplane/tcp/ip/compose.h"
#include "tests/support/noise.h"
#include "tests/tcp/script.h"

namespace switchyard::testing {
namespace {

using tcp::Packet;

constexpr Bytes kSynFrame =
    "020000000001 020000000002 0800 4500004000004000400626b60a0000020a000001"
    "9c40075b0102030400000000b002faf07f010000 020405b4 01010402 01030307 0101080a0000006400000000";
constexpr Bytes kTaggedFrame =
    "020000000001 020000000002 81000007 0800 4500003900004000400626bd0a0000020a000001"
    "9c40075bfffffffe0a0b0c0d801801f566040000 0101050a0000001000000020 68656c6c6f";
// IP options, the flags of ECN and urgent data, an unknown option and one of the wrong size.
constexpr Bytes kUnusualFrame =
    "020000000001 020000000002 0800 4600003a00004000400623bb0a0000020a000001 01010100"
    "9c40075b000000010000000270f80003e1140003 fe04abcd 0203ff 00 757267656e74";
constexpr Bytes kPing =
    "020000000001 020000000002 0800 4500001f00004000400126dc0a0000020a000001 0800216812340001 "
    "616263";
constexpr Bytes kPong =
    "020000000002 020000000001 0800 4500001f00004000400126dc0a0000010a000002 0000296812340001 "
    "616263";
constexpr Bytes kTooBig =
    "020000000001 020000000002 0800 4500003800004000400126c30a0000020a000001 03040f8200000578"
    "450005dc00004000400669120a000001c0000209 075b9c4011223344";
constexpr Bytes kWhoHas =
    "ffffffffffff 020000000002 0806 0001080006040001 0200000000020a000002 0000000000000a000001";
constexpr Bytes kHereIs =
    "020000000002 020000000001 0806 0001080006040002 0200000000010a000001 0200000000020a000002";

constexpr std::size_t kIpAt = 14, kTcpAt = 34;

std::string bytes_from(Bytes text) {
  std::string digits(text), bytes;
  std::erase(digits, ' ');
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  return bytes;
}

std::string padded(Bytes text) { return bytes_from(text).append(60, '\0').substr(0, 60); }

// As if the device had checked TCP's checksum.
std::optional<Drop> verdict_on(std::string frame, std::size_t at, Bytes change) {
  put(&frame[at], bytes_from(change));
  char* const field = &frame[kIpAt + tcp::ipv4::kChecksumAt];
  tcp::write16(field, 0);
  put(field, bytes_of(static_cast<std::uint16_t>(~tcp::sum_of({&frame[kIpAt], 20}))));
  Packet packet;
  return tcp::parse(frame, true, packet);
}

TEST(Checksum, AgreesWithAddingWordsOneByOne) {
  for (const std::string& source : {std::string(noise(0, 200)), std::string(200, '\xFF')}) {
    for (std::size_t size = 0; size < 190; ++size) {
      const Bytes bytes = Bytes(source).substr(size % 8, size);
      std::uint32_t sum = 0;
      for (std::size_t at = 0; at < size; ++at) {
        sum += tcp::read8(&bytes[at]) << (at % 2 == 0 ? 8 : 0);
        if (sum > 0xFFFF) sum -= 0xFFFF;
      }
      ASSERT_EQ(be16toh(tcp::sum_of(bytes)), sum) << size;
    }
  }
}

TEST(Frame, IsComposedAndParsedByteForByte) {
  const tcp::Segment syn{40'000,    1883, {0x0102'0304}, {}, 64240,
                         tcp::kSyn, true, {100},         {}, {1460, 7, true}};
  const tcp::Segment data{.source_port = 40'000,
                          .destination_port = 1883,
                          .sequence = {0xFFFF'FFFE},
                          .acknowledgement = {0x0A0B'0C0D},
                          .window = 501,
                          .flags = tcp::kAck | tcp::kPush,
                          .sack_count = 1,
                          .sack_blocks = {tcp::Range{{16}, {32}}},
                          .payload = "hello"};
  const std::tuple<Bytes, std::uint16_t, tcp::Segment> rows[] = {{kSynFrame, 0, syn},
                                                                 {kTaggedFrame, 7, data}};
  for (const auto& [text, vlan, segment] : rows) {
    const std::string frame = bytes_from(text);
    Peer peer;
    peer.addresses.vlan = vlan;
    EXPECT_EQ(peer.frame_of(segment), frame);
    Packet packet;
    ASSERT_FALSE(tcp::parse(frame, false, packet));
    EXPECT_EQ(Peer{.addresses = packet.addresses}.frame_of(packet.segment), frame);
  }
}

TEST(Frame, MayHoldThingsThatMeanNothingHere) {
  const std::string frame = bytes_from(kUnusualFrame) + "padding";
  Packet packet;
  ASSERT_FALSE(tcp::parse(frame, false, packet));
  EXPECT_EQ(packet.segment.payload, "urgent");
  EXPECT_EQ(packet.segment.flags, tcp::kAck | tcp::kPush);
  EXPECT_EQ(packet.segment.offer.mss, 0);
}

TEST(Frame, ThatReportsATooBigSegmentNamesItsFlow) {
  const std::string frame = bytes_from(kTooBig);
  Packet packet;
  ASSERT_FALSE(tcp::parse(frame, false, packet));
  EXPECT_TRUE(packet.kind == Packet::Kind::too_big && packet.mtu == 1400 &&
              packet.flow() == (tcp::Flow{{0xC000'0209}, 40'000, 1883}) &&
              packet.segment.sequence.value == 0x1122'3344);
}

TEST(Frame, IsDroppedForANamedReason) {
  const std::tuple<std::size_t, Bytes, Drop> rows[] = {
      {12, "86dd", Drop::unsupported},      {kIpAt, "65", Drop::malformed},
      {kIpAt, "44", Drop::malformed},       {kIpAt + 2, "0013", Drop::malformed},
      {kIpAt + 2, "0027", Drop::malformed}, {kIpAt + 2, "0041", Drop::cut_short},
      {kIpAt + 6, "2000", Drop::fragment},  {kIpAt + 6, "0001", Drop::fragment},
      {kIpAt + 9, "11", Drop::unsupported}, {kTcpAt, "0000", Drop::malformed},
      {kTcpAt + 12, "40", Drop::malformed}, {kTcpAt + 12, "c0", Drop::malformed},
      {kTcpAt + 21, "00", Drop::malformed}, {kTcpAt + 21, "01", Drop::malformed},
      {kTcpAt + 35, "0b", Drop::malformed}, {kTcpAt + 35, "090000000000000002", Drop::malformed},
  };
  EXPECT_FALSE(verdict_on(bytes_from(kSynFrame), 0, ""));
  for (const auto& [at, change, reason] : rows)
    EXPECT_TRUE(verdict_on(bytes_from(kSynFrame), at, change) == reason) << at << " " << change;
}

TEST(Frame, IsDroppedWhicheverBitOfItsDatagramIsFlipped) {
  for (const Bytes text : {kSynFrame, kUnusualFrame, kPing, kTooBig}) {
    const std::string frame = bytes_from(text);
    for (std::size_t bit = 8 * kIpAt; bit < 8 * frame.size(); ++bit) {
      std::string damaged = frame;
      damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
      Packet packet;
      ASSERT_TRUE(tcp::parse(damaged, false, packet)) << text << " " << bit;
    }
  }
}

TEST(Frame, IsDroppedWhereverItIsCut) {
  for (const Bytes text : {kSynFrame, kTaggedFrame, kUnusualFrame, kPing, kTooBig, kWhoHas}) {
    const std::string frame = bytes_from(text);
    for (std::size_t size = 0; size < frame.size(); ++size) {
      const std::vector<char> cut(frame.data(), frame.data() + size);
      Packet packet;
      ASSERT_TRUE(tcp::parse({cut.data(), size}, true, packet)) << text << " " << size;
    }
  }
}

TEST(Frame, WithAChecksumThatWasLeftToACardIsToldApart) {
  Peer peer;
  char frame[tcp::Device::kLargestFrame];
  const std::size_t size =
      tcp::compose_segment(frame, peer.addresses, peer.segment_of("S 0"), true);
  Packet packet;
  EXPECT_TRUE(tcp::parse({frame, size}, false, packet) == Drop::unfinished_checksum);
}

TEST(NetworkInterface, AnswersArpAndEcho) {
  const std::tuple<Bytes, const char*, Bytes> rows[] = {{kWhoHas, "here is 10.0.0.1", kHereIs},
                                                        {kPing, "other", kPong}};
  for (const auto& [question, summary, answer] : rows) {
    Script s;
    s.inject(padded(question), summary);
    EXPECT_EQ(s.peer->last_frame, padded(answer));
  }
}

TEST(NetworkInterface, DoesNotEchoMoreThanItsMtu) {
  Script s;
  for (const std::size_t rest : {1476, 1477}) {
    char frame[2000];
    s.inject({frame, tcp::compose_icmp(frame, s.peer->addresses, tcp::icmp::kEchoRequest, 0,
                                       noise(0, rest))},
             rest == 1476 ? "other" : "");
  }
}

TEST(NetworkInterface, IgnoresWhatIsForOthersOrFromNoRealHost) {
  const auto [peers_mac, own_mac, vlan, peer, own] = Peer().addresses;
  const std::pair<tcp::FrameAddresses, Drop> rows[] = {
      {{peers_mac, {{2, 9}}, 0, peer, own}, Drop::not_ours},
      {{peers_mac, tcp::Mac::broadcast(), 0, peer, own}, Drop::not_ours},
      {{peers_mac, own_mac, 7, peer, own}, Drop::not_ours},
      {{peers_mac, own_mac, 0, peer, {0x0A00'00FF}}, Drop::not_ours},
      {{own_mac, own_mac, 0, peer, own}, Drop::not_ours},
      {{{{1}}, own_mac, 0, peer, own}, Drop::bad_source},
      {{peers_mac, own_mac, 0, own, own}, Drop::bad_source},
      {{peers_mac, own_mac, 0, {0}, own}, Drop::bad_source},
      {{peers_mac, own_mac, 0, {0x0A00'00FF}, own}, Drop::bad_source},
      {{peers_mac, own_mac, 0, {0x7F00'0001}, own}, Drop::bad_source},
      {{peers_mac, own_mac, 0, {0xE000'0001}, own}, Drop::bad_source},
  };
  for (const auto& [addresses, reason] : rows) {
    Script s;
    s.peer->addresses = addresses;
    s.send("S 0", "");
    EXPECT_EQ(s.count(reason), 1);
  }
}

TEST(NetworkInterface, SpeaksOnlyOnItsVlan) {
  tcp::Settings settings = usual_host();
  settings.attachment.vlan = 7;
  Script s(settings);
  s.send("S 0", "");
  s.peer->addresses.vlan = 0xA007;  // With a priority.
  s.send("S 0", "SA 0 ack 1");
  EXPECT_EQ(s.peer->last.addresses.vlan, 7);
}

TEST(Arp, AddsANeighbourOnlyWhenAddressedAndCorrectsOneWhenever) {
  constexpr tcp::Address kStranger{0x0A00'0009};
  Script s;
  s.establish();
  Peer moved;
  const std::tuple<tcp::Address, const char*, std::uint8_t> rows[] = {
      {kStranger, "", 0}, {kServerAddress, "here is 10.0.0.1", 2}, {kStranger, "", 3}};
  for (const auto& [target, answer, used] : rows) {
    ++moved.addresses.source_mac.octets[1];
    s.inject(moved.arp_frame(tcp::arp::kRequest, target), answer);
    s.send("A -9+1 ack 1", "A 1 ack 1");
    EXPECT_EQ(s.peer->last.addresses.destination_mac.octets[1], used);
  }
}

TEST(Arp, NoticesAnotherHostWithItsAddress) {
  Script s;
  s.peer->addresses.source = kServerAddress;
  s.inject(s.peer->arp_frame(tcp::arp::kRequest, kServerAddress), "");
  EXPECT_EQ(s.count(Drop::address_conflict), 1);
}

TEST(Arp, FindsTheGatewayForPeersElsewhere) {
  tcp::Settings settings = usual_host();
  settings.attachment.gateway = {0x0A00'00FE};
  Script s(settings);
  s.host.stack.interface.announce(s.host.stack.now);
  s.wait(0s, "who has 10.0.0.1, who has 10.0.0.254");
  Peer gateway;
  gateway.addresses.source = {0x0A00'00FE};
  gateway.addresses.source_mac = {{2, 0xFE}};
  s.inject(gateway.arp_frame(tcp::arp::kReply, kServerAddress), "");
  s.peer->addresses.source = {0xC000'0209};
  s.send("S 0", "SA 0 ack 1");
  EXPECT_TRUE(s.peer->last.addresses.destination_mac == gateway.addresses.source_mac);
}

TEST(Arp, IsAskedAgainWhenAnAnswerToASynGetsNowhere) {
  Script s;
  Peer before;
  before.addresses.source_mac = {{2, 0xAA}};
  s.inject(before.arp_frame(tcp::arp::kReply, kServerAddress), "");
  s.send("S 0", "SA 0 ack 1");
  s.after(1s, "SA 0 ack 1");
  s.after(2s, "who has 10.0.0.2, SA 0 ack 1");
  s.inject(s.peer->arp_frame(tcp::arp::kReply, kServerAddress), "");
  s.send("S 0", "SA 0 ack 1");
  EXPECT_TRUE(s.peer->last.addresses.destination_mac == s.peer->addresses.source_mac);
}

TEST(Arp, IsAskedAgainWhenWindowProbesGetNowhere) {
  Script s;
  s.peer->window = 0;
  s.establish();
  s.write(1, "");
  s.after(200ms, "A 0 ack 1");
  s.after(400ms, "who has 10.0.0.2, A 0 ack 1");
}

}  // namespace
}  // namespace switchyard::testing
