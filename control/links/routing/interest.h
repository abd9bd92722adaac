// Interests: what sites tell each other about their subscribers. Any thread.
#pragma once

#include <endian.h>

#include <boost/container/small_vector.hpp>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "dataplane/mqtt/wire.h"

namespace switchyard::links {

using SiteId = std::uint64_t;
// The sites that a message or an interest has been through, the first one first. A usual one
// needs no allocation.
using Path = boost::container::small_vector<SiteId, 6>;

inline constexpr std::size_t kLongestPath = 64;

// `site` has subscribers to `key`. The ACLs on the path to it deny `exceptions`.
//
// Each neighbour gets an interest once, with one path. That is enough only because interests with
// different sites or exceptions are kept apart. Otherwise a shorter path could hide the only one on
// which a topic is allowed.
struct Interest {
  static constexpr std::size_t kLongestKey = 1024;
  static constexpr std::size_t kMostExceptions = 256;
  // An exception that matches no topic. It says that a spool on the way is full, so that the sites
  // further back refuse their publishers.
  static constexpr Bytes kFullMark = "$full/";

  SiteId site = 0;
  std::string key;
  std::vector<std::string> exceptions;  // Sorted.

  auto operator<=>(const Interest&) const = default;
  // At least its size on the wire, with the longest path.
  std::size_t weight() const;
};

using Interests = std::map<Interest, Path>;

// For one link, in one direction. About 20,000 interests of ordinary length fit.
inline constexpr std::size_t kMostInterestWeight = 12 * kMiB;

inline char* put_u64(char* to, std::uint64_t number) { return put(to, bytes_of(htobe64(number))); }
void put_u64(mqtt::Writer& writer, std::uint64_t number);
inline std::uint64_t take_u64(mqtt::Reader& reader) {
  const Bytes field = reader.take(sizeof(std::uint64_t));
  return field.empty() ? 0 : be64toh(load<std::uint64_t>(field.data()));
}
void put_path(mqtt::Writer& writer, const Path& path);
void put_interest(mqtt::Writer& writer, const Interest& interest);
// These are false for what is cut short, too long or not a filter.
bool take_path(mqtt::Reader& reader, Path& path);
bool take_key(mqtt::Reader& reader, std::string& key);
bool take_interest(mqtt::Reader& reader, Interest& interest);

}  // namespace switchyard::links
