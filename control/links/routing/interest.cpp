#include "control/links/routing/interest.h"

#include <algorithm>

#include "control/links/routing/filters.h"

namespace switchyard::links {

std::size_t Interest::weight() const {
  std::size_t sum = 16 + kLongestPath * sizeof(SiteId) + key.size();
  for (const std::string& exception : exceptions) sum += 32 + exception.size();
  return sum;
}

void put_u64(mqtt::Writer& writer, std::uint64_t number) {
  char field[sizeof number];
  put_u64(field, number);
  writer.raw({field, sizeof field});
}

void put_path(mqtt::Writer& writer, const Path& path) {
  writer.u8(path.size());
  for (const SiteId site : path) put_u64(writer, site);
}

void put_interest(mqtt::Writer& writer, const Interest& interest) {
  put_u64(writer, interest.site);
  writer.counted(interest.key).u16(interest.exceptions.size());
  for (const std::string& exception : interest.exceptions) writer.counted(exception);
}

bool take_path(mqtt::Reader& reader, Path& path) {
  path.resize(reader.u8());
  for (SiteId& site : path) site = take_u64(reader);
  return reader.ok() && path.size() <= kLongestPath;
}

bool take_key(mqtt::Reader& reader, std::string& key) {
  key = reader.counted();
  return key.size() <= Interest::kLongestKey && is_valid_key(key);
}

bool take_interest(mqtt::Reader& reader, Interest& interest) {
  interest.site = take_u64(reader);
  if (!take_key(reader, interest.key)) return false;
  const std::size_t count = reader.u16();
  if (count > Interest::kMostExceptions) return false;
  interest.exceptions.resize(count);
  const auto take = [&](std::string& key) { return take_key(reader, key); };
  return std::ranges::all_of(interest.exceptions, take) && reader.ok();
}

}  // namespace switchyard::links
