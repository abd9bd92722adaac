#include "control/links/spool/retained_record.h"

#include <algorithm>

namespace switchyard::links {

std::string RetainedRecord::encode() const {
  mqtt::Writer writer;
  put_version(writer, settled);
  put_u64(writer, held);
  put_u64(writer, recorded.time_since_epoch().count());
  put_u64(writer, source);
  writer.u8(is_unversioned).u16(covered_by.size());
  for (const std::uint64_t token : covered_by) put_u64(writer, token);
  return writer.raw(envelope).bytes();
}

RetainedRecord RetainedRecord::decode(const LinkStore::Value& stored) {
  mqtt::Reader reader(stored.record);
  RetainedRecord record{std::string(stored.topic), stored.number};
  record.settled = take_version(reader);
  record.held = take_u64(reader);
  record.recorded = WallTime(WallTime::duration(take_u64(reader)));
  record.source = take_u64(reader);
  record.is_unversioned = reader.u8() != 0;
  record.covered_by.resize(reader.u16());
  for (std::uint64_t& token : record.covered_by) token = take_u64(reader);
  record.envelope = reader.rest();
  if (const std::optional<LinkEnvelope> value = LinkEnvelope::decode(record.envelope))
    record.version = value->version;
  return record;
}

bool RetainedRecord::is_covered_by(std::uint64_t token) const {
  return std::ranges::count(covered_by, token) != 0;
}

LinkEnvelope RetainedRecord::value_at(WallTime now, std::string& scratch) const {
  LinkEnvelope value = LinkEnvelope::decode(envelope).value_or(LinkEnvelope());
  if (!count_down_expiry(value.message, now - recorded, scratch))
    value.message.payload = value.message.properties = {};
  return value;
}

std::uint64_t RetainedRecord::digest_at(WallTime now) const {
  std::string scratch;
  return digest_of_value(value_at(now, scratch).message);
}

}  // namespace switchyard::links
