#include "dataplane/framing/websocket_frames.h"

#include <algorithm>

namespace switchyard::framing {
namespace {

constexpr unsigned kFinal = 0x80;
constexpr unsigned kReserved = 0x70;
constexpr unsigned kMasked = 0x80;
constexpr unsigned kLargestShort = 125;
constexpr unsigned kTwoByteLength = 126;
constexpr unsigned kEightByteLength = 127;

std::size_t extra_length_bytes(unsigned length) {
  return length == kEightByteLength ? 8 : length == kTwoByteLength ? 2 : 0;
}

std::uint64_t number_in(Bytes bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

void put_number(ScratchBuffer& out, std::uint64_t number, std::size_t width) {
  char* const to = out.room_for(width);
  for (std::size_t at = width; at-- > 0; number >>= 8) to[at] = static_cast<char>(number);
  out.commit(width);
}

void apply_mask(Bytes bytes, char* to, FrameMask mask) {
  using Block = std::uint32_t __attribute__((vector_size(16)));
  const auto word = load<std::uint32_t>(mask.data());
  std::size_t at = 0;
  for (; at + sizeof(Block) <= bytes.size(); at += sizeof(Block)) {
    const Block block = load<Block>(bytes.data() + at) ^ word;
    put(to + at, bytes_of(block));
  }
  for (; at < bytes.size(); ++at) to[at] = static_cast<char>(bytes[at] ^ mask[at % 4]);
}

// RFC 6455 7.4, with the codes up to 1014 that were registered later.
bool may_be_sent(std::uint64_t code) {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
         (code >= 3000 && code <= 4999);
}

}  // namespace

void put_frame_header(ScratchBuffer& out, Opcode opcode, std::size_t payload_bytes) {
  const unsigned length = payload_bytes <= kLargestShort ? static_cast<unsigned>(payload_bytes)
                          : payload_bytes <= UINT16_MAX  ? kTwoByteLength
                                                         : kEightByteLength;
  put_number(out, (kFinal | static_cast<unsigned>(opcode)) << 8 | length, 2);
  put_number(out, payload_bytes, extra_length_bytes(length));
}

void put_close_frame(ScratchBuffer& out, CloseCode code) {
  put_frame_header(out, Opcode::close, 2);
  put_number(out, static_cast<std::uint16_t>(code), 2);
}

void put_masked_frame(ScratchBuffer& out, Opcode opcode, Bytes payload, FrameMask mask) {
  const std::size_t start = out.size();
  put_frame_header(out, opcode, payload.size());
  char& length = out.data()[start + 1];
  length = static_cast<char>(length | kMasked);
  out.append({mask.data(), mask.size()});
  apply_mask(payload, out.room_for(payload.size()), mask);
  out.commit(payload.size());
}

LayerFault FrameReader::read(Bytes bytes, ScratchBuffer& payloads) {
  while (!bytes.empty() && !close_code_) {
    if (payload_left_ == 0) {
      if (!gather_header(bytes)) break;
      if (const LayerFault fault = begin_frame()) return fault;
    }
    const Bytes part = bytes.substr(0, payload_left_);
    bytes.remove_prefix(part.size());
    payload_left_ -= part.size();
    if (is_control()) {
      control_.resize(control_.size() + part.size());
      unmask(part, control_.data() + control_.size() - part.size());
    } else {
      unmask(part, payloads.room_for(part.size()));
      payloads.commit(part.size());
    }
    if (payload_left_ != 0) break;
    if (const LayerFault fault = end_frame()) return fault;
  }
  return {};
}

bool FrameReader::gather_header(Bytes& bytes) {
  const auto fill_to = [&](std::size_t size) {
    for (; header_size_ < size && !bytes.empty(); bytes.remove_prefix(1))
      header_[header_size_++] = bytes.front();
    return header_size_ >= size;
  };
  return fill_to(2) && fill_to(2 + extra_length_bytes(header_[1] & ~kMasked & 0xFF) +
                               ((header_[1] & kMasked) != 0 ? mask_.size() : 0));
}

LayerFault FrameReader::begin_frame() {
  header_size_ = 0;
  const bool is_final = (header_[0] & kFinal) != 0;
  opcode_ = static_cast<Opcode>(header_[0] & 0x0F);
  if ((header_[0] & kReserved) != 0) return fail("a frame has a reserved bit set");
  if (((header_[1] & kMasked) != 0) != reads_client_)
    return fail(reads_client_ ? "a frame is not masked" : "a server's frame is masked");
  const unsigned length = header_[1] & ~kMasked & 0xFF;
  const std::size_t extra = extra_length_bytes(length);
  payload_left_ = extra == 0 ? length : number_in({&header_[2], extra});
  if (payload_left_ >> 63 != 0) return fail("a frame's length has its top bit set");
  if (reads_client_) std::copy_n(&header_[2 + extra], mask_.size(), mask_.begin());

  switch (opcode_) {
    // MQTT-6.0.0-1
    case Opcode::text: return fail("MQTT needs binary frames, not text", CloseCode::wrong_type);
    case Opcode::binary:
    case Opcode::continuation:
      if (std::exchange(in_message_, !is_final) == (opcode_ == Opcode::continuation)) return {};
      return fail("a fragment is out of order");
    case Opcode::close:
    case Opcode::ping:
    case Opcode::pong:
      if (is_final && length <= kLargestShort) return {};
      return fail("a control frame is fragmented, or longer than 125 bytes");
  }
  return fail("a frame has an unknown opcode");
}

LayerFault FrameReader::end_frame() {
  if (!is_control()) return {};
  std::string payload = std::exchange(control_, {});
  if (opcode_ == Opcode::close) {
    if (!payload.empty() && !may_be_sent(number_in(Bytes(payload).substr(0, 2))))
      return fail("a Close frame has a bad status code");
    close_code_ = CloseCode::normal;
  } else if (opcode_ == Opcode::ping) {
    ping_ = std::move(payload);
  }
  return {};
}

void FrameReader::unmask(Bytes masked, char* to) {
  apply_mask(masked, to, mask_);
  std::rotate(mask_.begin(), mask_.begin() + masked.size() % 4, mask_.end());
}

LayerFault FrameReader::fail(const char* detail, CloseCode code) {
  close_code_ = code;
  return {RejectReason::websocket_frame_bad, detail};
}

}  // namespace switchyard::framing
