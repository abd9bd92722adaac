// Writes frames. Each function returns the frame's size, padded to Ethernet's least. Any thread.
#pragma once

#include "dataplane/tcp/ip/packet.h"

namespace switchyard::tcp {

// With `offloaded`, TCP's checksum holds only the pseudo-header's sum, for the device to finish.
std::size_t compose_segment(char* frame, const FrameAddresses& addresses, const Segment& segment,
                            bool offloaded = false);
std::size_t compose_arp(char* frame, const FrameAddresses& addresses, std::uint16_t operation);
// `rest` is all that follows the checksum.
std::size_t compose_icmp(char* frame, const FrameAddresses& addresses, std::uint8_t type,
                         std::uint8_t code, Bytes rest);

// The room that this many SACK blocks take among the options.
std::size_t sack_option_bytes(std::size_t blocks);

}  // namespace switchyard::tcp
