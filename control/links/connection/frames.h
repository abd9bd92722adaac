// The protocol between two sites: a stream of frames, cut into the AUTH packets of one MQTT
// connection. Any thread.
#pragma once

#include <optional>

#include "control/links/routing/routing.h"

namespace switchyard::links {

inline constexpr std::uint16_t kProtocolVersion = 1;

// A frame is its type, a length of 32 bits, and its body.
enum class FrameType : std::uint8_t {
  hello = 1,      // The first frame in each direction.
  refusal = 2,    // Text, in place of the answering hello.
  interests = 3,  // Whether they replace all earlier ones, then each with its path.
  message = 4,    // An envelope.
  ack = 5,        // How many other frames since the hello are on disk. Also the heartbeat.
  deleted = 6,    // The link has been deleted.
  // The rest go only to a site whose hello says that it synchronises retained values.
  scope = 7,  // The sender's export and import filters. The first frame after the hello.
  ready = 8,  // The sender has read its values. Its number changes to ask for all again.
  value = 9,  // An envelope with a retained value or removal, which may be out of date.
};

struct SiteFrame {
  static constexpr std::size_t kHeadSize = 5;
  static constexpr std::size_t kLargestBody = 32 * kMiB;

  FrameType type{};
  Bytes body;
};

// The caller then appends the body.
void append_frame_head(std::string& stream, FrameType type, std::size_t body_size);
void append_frame(std::string& stream, FrameType type, Bytes body);
// Returns nothing until a whole frame has come. Throws a LinkFailure if it is too large.
std::optional<SiteFrame> take_site_frame(Bytes& stream);

struct Hello {
  std::uint16_t version = kProtocolVersion;  // What follows it may differ in other versions.
  SiteId site = 0;
  // The next three are the dialler's.
  EndpointId link = 0;
  std::uint64_t spool_size = 0;
  std::string name;
  bool syncs_retained = true;  // A site on format 1 ends its hello before this.

  std::string encode() const;
  static std::optional<Hello> decode(Bytes body);
};

// The body of a `scope` frame. A profile is not part of it.
std::string encode_scope(const LinkAcl& acl);
std::optional<LinkAcl> decode_scope(Bytes body);

// The byte behind a tunnel's mark. Only the first packet can begin a link, so that no message's
// payload is ever taken for a hello.
inline constexpr char kFirstPacket = 1;
inline constexpr char kLaterPacket = 0;

// Part of the stream, as packets of at most that size.
std::string tunnel_packets(Bytes stream, std::size_t largest_packet, bool is_first);

}  // namespace switchyard::links
