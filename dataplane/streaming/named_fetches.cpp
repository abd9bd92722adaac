#include "dataplane/streaming/named_fetches.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/streaming/named_subscriptions.h"
#include "dataplane/streaming/partitions.h"

namespace switchyard {

using Purpose = stream::Fetch::Purpose;

log::Log* NamedFetches::log_for(const record::Fetch& asked) const {
  const stream::SourceId source = asked.fetch.source;
  const log::Name name = source == stream::kDeadLetters ? dead_letters_of(asked.subscription)
                                                        : log_of(asked.stream, source);
  return !replication_ || replication_->serves(name) ? commits_.storage.find(name) : nullptr;
}

void NamedFetches::receive(const record::Fetch& asked) {
  const stream::Fetch& fetch = asked.fetch;
  log::Log* const log = log_for(asked);
  const bool is_watch = fetch.purpose == Purpose::watch;
  if (log == nullptr && (!is_watch || replication_)) return answer(asked, {});
  // The owner may have heard of a new partition before this shard has.
  if (log == nullptr || (is_watch && fetch.from.offset == log->visible().offset)) {
    if (!named_.exists(asked.subscription)) prune_later(asked.stream);
    watches_[{asked.stream, fetch.source, asked.subscription}] = asked;
    return;
  }
  const log::Point end = log->visible();
  if (fetch.from.offset >= end.offset) return answer(asked, {.next = end});
  const log::Point from = fetch.from.has_frame()
                              ? log::Point{fetch.from.frame_position, fetch.from.frame_offset}
                              : log->before(fetch.from.offset);
  if (is_watch && end.position - from.position > fetch.bytes) return answer(asked, {.next = from});
  commits_.storage.read(*log, from, fetch.bytes,
                        [this, asked](const log::Reading& reading) { answer(asked, reading); });
}

void NamedFetches::note_grown(std::span<const log::Name> logs) {
  for (const log::Name& name : logs) {
    if (name.kind != log::Kind::partition || watches_.empty()) continue;
    const auto id = static_cast<stream::StreamId>(name.id);
    const log::Log* const log = commits_.storage.find(name);
    for (auto watch = watches_.lower_bound(Key{id, name.part, 0});
         watch != watches_.end() && watch->first < Key{id, name.part + 1, 0};) {
      if (log != nullptr && watch->second.fetch.from.offset == log->visible().offset) {
        ++watch;
        continue;
      }
      const record::Fetch asked = watch->second;
      watch = watches_.erase(watch);
      receive(asked);
    }
  }
}

void NamedFetches::prune() {
  for (const stream::StreamId id : std::exchange(to_prune_, {})) {
    for (auto watch = watches_.lower_bound(Key{id, 0, 0});
         watch != watches_.end() && watch->second.stream == id;) {
      const bool exists = named_.exists(watch->second.subscription);
      watch = exists ? std::next(watch) : watches_.erase(watch);
    }
  }
}

void NamedFetches::answer(const record::Fetch& asked, const log::Reading& reading) {
  const stream::Stream* const stream = named_.directory().find(asked.stream);
  const log::Log* const log = log_for(asked);
  stream::SourceState state{.exists = false};
  if (stream != nullptr && log != nullptr)
    state = {log->visible().offset, static_cast<std::uint32_t>(stream->growths.size())};

  const auto owner = named_.owner_of(asked.subscription);
  if (owner == runtime_.index && !replication_) return named_.take_reading(asked, reading, state);
  // After a seek, reading begins at the start of a segment.
  std::span<const log::Frame> frames = reading.frames;
  while (asked.fetch.purpose <= Purpose::peek && !frames.empty() &&
         frames.front().end().offset <= asked.fetch.from.offset)
    frames = frames.subspan(1);
  const Bytes tail = frames.empty() ? Bytes(reading.damage)
                                    : Bytes(frames.front().body.data() - sizeof(log::FrameHeader),
                                            frames.back().body.data() + frames.back().body.size());
  named_.send(owner, record::Fetched{asked, state, reading.next, !reading.damage.empty()}, tail);
}

}  // namespace switchyard
