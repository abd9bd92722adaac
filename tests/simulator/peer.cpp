#include "tests/simulator/peer.h"

#include <fmt/core.h>

#include <sstream>

#include "dataplane/tcp/ip/compose.h"
#include "tests/support/noise.h"

namespace switchyard::testing {
namespace {

constexpr std::pair<char, std::uint8_t> kFlags[] = {
    {'S', tcp::kSyn}, {'F', tcp::kFin}, {'R', tcp::kReset}, {'A', tcp::kAck}};
constexpr std::uint64_t kForgedOffset = 7777;

std::uint32_t read_number(std::istream& words) {
  std::int64_t number = 0;
  SWITCHYARD_ASSERT(words >> number);
  return static_cast<std::uint32_t>(number);
}

// Segments that follow one another and differ in nothing else.
struct Run {
  std::string flags;  // Or all that there is to say of a frame that is not TCP.
  std::uint32_t sequence = 0;
  std::size_t size = 0;
  std::string rest;
  bool is_segment = false;
  std::size_t count = 1;

  bool absorb(const Run& next) {
    if (size == 0 || next.size != size || next.flags != flags || next.rest != rest ||
        next.sequence != sequence + count * size) {
      return false;
    }
    ++count;
    return true;
  }
  std::string text() const {
    if (!is_segment) return flags;
    return fmt::format("{} {}{}{}{}", flags, static_cast<std::int32_t>(sequence),
                       size != 0 ? fmt::format("+{}", size) : "",
                       count != 1 ? fmt::format("x{}", count) : "", rest);
  }
};

Run run_of(const tcp::Segment& segment, const Peer& peer) {
  Run run{{}, segment.sequence - peer.host_initial, segment.payload.size(), {}, true};
  SWITCHYARD_ASSERT(segment.payload == noise(run.sequence, run.size));
  for (const auto& [letter, flag] : kFlags) {
    if (segment.has(flag)) run.flags += letter;
  }
  if (segment.has(tcp::kAck))
    run.rest = fmt::format(" ack {}", segment.acknowledgement - peer.initial);
  for (const tcp::Range block : segment.sacks())
    run.rest += fmt::format(" sack {}-{}", block.begin - peer.initial, block.end - peer.initial);
  return run;
}

}  // namespace

tcp::Segment Peer::segment_of(Bytes line) {
  std::istringstream words{std::string(line)};
  tcp::Segment segment{.source_port = port, .destination_port = host_port, .offer = offer};
  std::string word;
  words >> word;
  for (const auto& [letter, flag] : kFlags) {
    if (word.find(letter) != std::string::npos) segment.flags |= flag;
  }
  const std::uint32_t sequence = read_number(words);
  segment.sequence = initial + sequence;
  if (words.peek() == '+') segment.payload = noise(sequence, read_number(words));
  while (words >> word) {
    if (word == "ack") {
      segment.acknowledgement = host_initial + read_number(words);
    } else if (word == "sack") {
      tcp::Range& block = segment.sack_blocks.at(segment.sack_count++);
      block.begin = host_initial + read_number(words);
      block.end = host_initial + read_number(words.ignore());
    } else if (word == "win") {
      window = static_cast<std::uint16_t>(read_number(words));
    } else if (word == "ts") {
      timestamp = read_number(words);
    } else {
      SWITCHYARD_ASSERT(word == "forged");
      segment.payload = noise(sequence + kForgedOffset, segment.payload.size());
    }
  }
  segment.window = window;
  segment.has_timestamps = has_timestamps;
  segment.timestamp = {timestamp};
  segment.echo = last.segment.timestamp;
  return segment;
}

std::string Peer::frame_of(const tcp::Segment& segment) const {
  std::string frame(tcp::Device::kLargestFrame + segment.payload.size(), '\0');
  frame.resize(tcp::compose_segment(frame.data(), addresses, segment));
  return frame;
}

std::string Peer::arp_frame(std::uint16_t operation, tcp::Address target) const {
  tcp::FrameAddresses arp = addresses;
  arp.destination = target;
  if (operation == tcp::arp::kRequest) arp.destination_mac = tcp::Mac::broadcast();
  char frame[tcp::Device::kLargestFrame];
  return {frame, tcp::compose_arp(frame, arp, operation)};
}

std::string Peer::too_big_frame(std::uint32_t sequence, std::uint16_t mtu) const {
  char frame[tcp::Device::kLargestFrame];
  tcp::compose_segment(frame, {.source = addresses.destination, .destination = addresses.source},
                       {host_port, port, host_initial + sequence});
  char rest[4 + tcp::ipv4::kHeaderBytes + 8];
  put(tcp::write32(rest, mtu), {frame + tcp::ethernet::kHeaderBytes, sizeof rest - 4});
  return {frame, tcp::compose_icmp(frame, addresses, tcp::icmp::kUnreachable,
                                   tcp::icmp::kFragmentationNeeded, bytes_of(rest))};
}

std::string Peer::hear(Ethernet::Queue& queue) {
  std::vector<Run> runs;
  for (tcp::Frame frame; queue.receive({&frame, 1}) != 0; queue.release({&frame.buffer, 1})) {
    tcp::Packet packet;
    Run run;
    if (tcp::parse(frame.bytes, false, packet)) {
      run.flags = "other";
    } else if (packet.kind == tcp::Packet::Kind::arp_request) {
      run.flags = "who has " + packet.addresses.destination.text();
    } else if (packet.kind == tcp::Packet::Kind::arp_reply) {
      run.flags = "here is " + packet.addresses.source.text();
    } else if (packet.segment.destination_port == port) {
      if (packet.segment.has(tcp::kSyn)) host_initial = packet.segment.sequence;
      run = run_of(packet.segment, *this);
    } else {
      continue;
    }
    last = packet;
    last.segment.payload = {};
    last_frame = frame.bytes;
    if (runs.empty() || !runs.back().absorb(run)) runs.push_back(std::move(run));
  }
  std::string text;
  for (const Run& run : runs) text += (text.empty() ? "" : ", ") + run.text();
  return text;
}

}  // namespace switchyard::testing
