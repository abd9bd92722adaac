// A message with its id and its path through the mesh, as it is sent and spooled. Any thread.
#pragma once

#include <optional>

#include "control/links/routing/duplicate_filter.h"
#include "control/links/routing/interest.h"
#include "dataplane/mqtt/publish.h"
#include "dataplane/values/links.h"

namespace switchyard::links {

inline constexpr std::size_t kLargestMessage = kLargestLinkMessage;

// Orders the values and removals of one retained topic. The greatest wins at every site.
struct ValueVersion {
  std::uint64_t microseconds = 0;  // By the clock of `site`, but past every version that it knew.
  SiteId site = 0;

  explicit operator bool() const { return microseconds != 0; }
  auto operator<=>(const ValueVersion&) const = default;
};

void put_version(mqtt::Writer& writer, ValueVersion version);
ValueVersion take_version(mqtt::Reader& reader);

// NOLINTNEXTLINE(bugprone-exception-escape): moving a `Path` fails only if memory runs out.
struct LinkEnvelope {
  MessageId id;
  Path path;
  mqtt::Publish message;  // It points into the bytes that it was decoded from.
  ValueVersion version;   // Only a retained message may have one.

  bool is_durable() const { return message.qos != mqtt::Qos::at_most_once; }
  std::size_t encoded_size() const;
  void append_to(std::string& bytes) const;
  std::string encode() const;
  // It does not check the message's topic or properties.
  static std::optional<LinkEnvelope> decode(Bytes bytes);
};

// Subtracts the time waited from the message's expiry. False when it has expired. Its properties
// may then point into `scratch`.
bool count_down_expiry(mqtt::Publish& message, WallTime::duration waited, std::string& scratch);
// Hashes the payload and the properties that no link changes, in any order. 0 means no payload.
std::uint64_t digest_of_value(const mqtt::Publish& message);

// The properties without those that `is_unwanted`. They may lie in `scratch`.
Bytes without_properties(Bytes properties, bool (*is_unwanted)(const mqtt::Property&),
                         std::string& scratch);

// Over a bridge the path travels in a user property, which ends loops through other brokers.
std::string path_property(const Path& path);
bool is_path_property(const mqtt::Property& property);
// Takes that property out of the message. The path is empty if there is none, or it is garbled.
Path take_path_property(mqtt::Publish& message);

}  // namespace switchyard::links
