// A message on its way through the mesh, as it is sent and as it is spooled. Any thread.
#pragma once

#include <optional>

#include "control/mesh/seen.h"
#include "control/mesh/wants.h"
#include "dataplane/mqtt/publish.h"

namespace switchyard::mesh {

// The broker's default limit on a packet, and room for what a bridge adds.
inline constexpr std::size_t kLargestMessage = 16 * kMiB + 4 * kKiB;

struct Envelope {
  Stamp stamp;
  Path path;
  mqtt::Publish message;  // It points into the bytes that it was decoded from.

  bool is_kept() const { return message.qos != mqtt::Qos::at_most_once; }
  std::string encode() const;
  // It does not check the message's topic or properties.
  static std::optional<Envelope> decode(Bytes bytes);
};

// Over a bridge the path goes in a user property, so that no loop through another broker goes on.
std::string path_property(const Path& path);
// Takes that property out of the message. The path is empty if there is none, or it is garbled.
Path take_path_property(mqtt::Publish& message);

}  // namespace switchyard::mesh
