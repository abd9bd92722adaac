#include "control/links/spool/records.h"

#include <cstddef>

namespace switchyard::links {
namespace {

// Then the name, and the value.
struct RecordHead {
  StoreRecord::Type type;
  MetaKind kind;
  std::uint16_t unused;
  std::uint32_t name_size;
  std::uint64_t value_size;
  EndpointId endpoint;
  std::uint64_t first;
  std::uint64_t second;
};

// Then the envelope.
struct MessageHead {
  Number number;
  WallTime taken;
  std::uint64_t size;
};
static_assert(sizeof(RecordHead) == 40 && sizeof(MessageHead) == 24 && sizeof(ChunkHead) == 24);

Bytes take_stored(Bytes& bytes, std::uint64_t size) {
  if (size > bytes.size()) throw SpoolFailure("a record of the links' log is cut short");
  const Bytes taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

template <typename Head>
Head take_head(Bytes& bytes) {
  return load<Head>(take_stored(bytes, sizeof(Head)).data());
}

void count_item(std::string& body) {
  char* const count = &body[offsetof(LinkFrameHead, count)];
  put(count, bytes_of(load<std::uint32_t>(count) + 1));
}

}  // namespace

StoreRecord StoreRecord::take_from(Bytes& bytes) {
  const auto head = take_head<RecordHead>(bytes);
  StoreRecord record{head.type, head.endpoint, head.first, head.second, head.kind};
  record.name = take_stored(bytes, head.name_size);
  record.value = take_stored(bytes, head.value_size);
  return record;
}

void StoreRecord::append_to(std::string& bytes) const {
  const RecordHead head{type,         kind,     0,     static_cast<std::uint32_t>(name.size()),
                        value.size(), endpoint, first, second};
  bytes.append(bytes_of(head)).append(name).append(value);
}

std::optional<ChunkHead> ChunkHead::of(Bytes body) {
  if (take_head<LinkFrameHead>(body).holds != LinkFrameHead::Holds::messages) return std::nullopt;
  return take_head<ChunkHead>(body);
}

SpooledMessage SpooledMessage::take_from(Bytes& bytes) {
  const auto head = take_head<MessageHead>(bytes);
  return {head.number, head.taken, take_stored(bytes, head.size)};
}

void SpooledMessage::append_to(std::string& chunk) const {
  chunk.append(bytes_of(MessageHead{number, taken, bytes.size()})).append(bytes);
  put(&chunk[ChunkHead::kEnd - sizeof number], bytes_of(number));
  count_item(chunk);
}

std::shared_ptr<std::string> empty_chunk(EndpointId endpoint, Number first) {
  auto body = std::make_shared<std::string>(
      bytes_of(LinkFrameHead{.holds = LinkFrameHead::Holds::messages}));
  body->append(bytes_of(ChunkHead{endpoint, {first, first}}));
  return body;
}

void PendingCommit::add(const StoreRecord& record) {
  if (records_ == nullptr) records_ = std::make_shared<std::string>(bytes_of(LinkFrameHead()));
  record.append_to(*records_);
  count_item(*records_);
  if (records_->size() >= frame_bytes_) seal_records();
}

void PendingCommit::seal_records() {
  if (records_ != nullptr) frames_.push_back({std::exchange(records_, nullptr)});
}

std::vector<LinkLogWrite::Frame> PendingCommit::take(std::uint64_t replay_from) {
  seal_records();
  for (const LinkLogWrite::Frame& frame : frames_) {
    auto head = load<LinkFrameHead>(frame.body->data());
    head.begins_commit = &frame == &frames_.front();
    head.ends_commit = &frame == &frames_.back();
    head.replay_from = replay_from;
    put(frame.body->data(), bytes_of(head));
  }
  return std::exchange(frames_, {});
}

}  // namespace switchyard::links
