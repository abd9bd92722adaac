#include "dataplane/shard/partitions.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// Retention removes whole segments, so each is kept to about this part of what is retained.
constexpr int kSegmentsRetained = 8;
constexpr WallTime kAtOnce = WallTime::min();

constexpr mqtt::Fault kNamespaceFull{mqtt::Reason::quota_exceeded,
                                     "the stream's namespace is at its max_bytes"};

std::uint64_t segment_bytes_of(const stream::Stream& stream) {
  if (stream.max_bytes == 0) return log::Log::kUsualSegmentBytes;
  return std::clamp<std::uint64_t>(stream.max_bytes / stream.partitions() / kSegmentsRetained,
                                   4 * kKiB, log::Log::kUsualSegmentBytes);
}

}  // namespace

void Partitions::install(std::shared_ptr<const stream::Directory> directory) {
  last_ = nullptr;
  if (directory_ == nullptr) {
    directory_ = std::make_shared<stream::Directory>();
    // A crash may have come between a deletion and the removal of its files.
    log::Storage& storage = shard_.commits.storage;
    for (log::Log* const log : storage.logs_of(log::Kind::partition)) {
      if (directory->find(static_cast<stream::StreamId>(log->name().id)) == nullptr)
        storage.discard(*log);
    }
  }
  directory->streams.for_each_change_since(directory_->streams,
                                           [&](stream::StreamId id, auto, const auto* fresh) {
                                             if (fresh == nullptr) return close(id);
                                             Held& held = streams_[id];
                                             held.stream = *fresh;
                                             held.space = directory->spaces.at(held.stream->space);
                                             open(held);
                                           });
  directory->spaces.for_each_change_since(
      directory_->spaces, [&](const std::string& name, const auto* old, const auto* fresh) {
        if (old == nullptr || fresh == nullptr) return;
        const std::string prefix = name + '/';
        for (auto at = directory->ids.lower_bound(prefix);
             at != directory->ids.end() && at->first.starts_with(prefix); ++at) {
          if (const auto held = streams_.find(at->second); held != streams_.end())
            held->second.space = *fresh;
        }
      });
  directory_ = std::move(directory);
}

void Partitions::close(stream::StreamId id) {
  Held& held = streams_.at(id);
  for (std::uint32_t index = 0; index < held.partitions.size(); ++index) {
    log::Log* const log = held.partitions[index].log;
    if (log == nullptr) continue;
    held.space.bytes->fetch_sub(held.stream->gauges[index]->bytes.get(), std::memory_order_relaxed);
    shard_.commits.storage.discard(*log);
  }
  set_review(held, WallTime::max());
  streams_.erase(id);
}

void Partitions::open(Held& held) {
  const stream::Stream& stream = *held.stream;
  held.partitions.resize(stream.partitions());
  for (std::uint32_t index = 0; index < stream.partitions(); ++index) {
    if (stream.shard_of(index, shard_.fabric.shards()) != shard_.index) continue;
    log::Log& log = shard_.commits.storage.open(log_of(stream.id, index));
    log.segment_bytes = segment_bytes_of(stream);
    held.partitions[index].log = &log;
    if (is_in_charge(held, index)) show(held, index);
  }
  set_review(held, kAtOnce);
}

void Partitions::append(const record::Append& append, Bytes key, Bytes packets) {
  const AckToken& token = append.token;
  if (last_ == nullptr || last_->stream->id != append.stream) {
    const auto found = streams_.find(append.stream);
    if (found == streams_.end()) return shard_.acks.report(token, {});
    last_ = &found->second;
  }
  const Held& held = *last_;
  Commits& commits = shard_.commits;
  const std::size_t size = sizeof append.entry + key.size() + packets.size();
  const std::uint32_t count = append.entry.count;
  if (!commits.takes(token, size))
    return commits.refuse(token, count, DropCause::storage_unavailable, kDiskFault);
  if (held.space.max_bytes != 0 && refuses_for_quota(held, append)) return;
  char* const place = commits.storage.append(*held.partitions[append.partition].log, size, count);
  put(put(put(place, bytes_of(append.entry)), key), packets);
  shard_.stats[Stat::stream_messages].add(count);
  if (token.transaction != 0) {
    shard_.transactions.write_receipt(token, append.stream);
    commits.storage.bind();
  }
  // Consumers get only what is committed.
  if (!held.stream->subscriptions.empty()) commits.storage.request_commit();
  commits.report_after(token, {});
  commits.hold_if_congested(token.publisher);
}

bool Partitions::refuses_for_quota(const Held& held, const record::Append& append) {
  const AckToken& token = append.token;
  if (held.space.max_bytes == 0 || token.is_storing() ||
      held.space.bytes->load(std::memory_order_relaxed) < held.space.max_bytes)
    return false;
  shard_.commits.refuse(token, append.entry.count, DropCause::namespace_full, kNamespaceFull);
  return true;
}

bool Partitions::refuses_for_quota(const record::Append& append) {
  if (last_ == nullptr || last_->stream->id != append.stream) {
    const auto found = streams_.find(append.stream);
    if (found == streams_.end()) return false;
    last_ = &found->second;
  }
  return refuses_for_quota(*last_, append);
}

// In a cluster, a partition's leader sees to its figures and its retention.
bool Partitions::is_in_charge(const Held& held, std::uint32_t partition) const {
  const log::Log* const log = held.partitions[partition].log;
  return log != nullptr && (!shard_.peers || shard_.peers->serves(log->name()));
}

void Partitions::show_foreign(stream::StreamId id, std::uint32_t partition,
                              std::span<const std::uint64_t> figures) {
  const auto found = streams_.find(id);
  if (found == streams_.end()) return;
  const Held& held = found->second;
  if (partition >= held.partitions.size() || held.partitions[partition].log == nullptr ||
      is_in_charge(held, partition))
    return;
  stream::PartitionGauge& gauge = *held.stream->gauges[partition];
  const std::uint64_t before = gauge.bytes.get();
  for (std::size_t index = 0; index < std::size(stream::kPartitionFigures); ++index)
    (gauge.*stream::kPartitionFigures[index]).set(figures[index]);
  held.space.bytes->fetch_add(gauge.bytes.get() - before, std::memory_order_relaxed);
}

void Partitions::note_grown(std::span<const log::Name> logs) {
  for (const log::Name& name : logs) {
    if (name.kind != log::Kind::partition) continue;
    const auto found = streams_.find(static_cast<stream::StreamId>(name.id));
    if (found == streams_.end()) continue;
    Held& held = found->second;
    if (!is_in_charge(held, name.part)) continue;
    show(held, name.part);
    set_review(held, kAtOnce);
    Partition& partition = held.partitions[name.part];
    const std::span<const log::Point> segments = partition.log->segments();
    if (segments.empty() || segments.back().position == partition.last_segment) continue;
    // The age of a segment from before a restart is not known, so that one counts as old.
    if (std::exchange(partition.last_segment, segments.back().position) != UINT64_MAX ||
        segments.back().time == WallTime()) {
      partition.segment_began = partition.log->end().time;
    }
    trim_by_size(held);
  }
}

void Partitions::show(Held& held, std::uint32_t partition) {
  const log::Log& log = *held.partitions[partition].log;
  stream::PartitionGauge& gauge = *held.stream->gauges[partition];
  const std::uint64_t bytes = log.visible().position - log.start().position;
  held.space.bytes->fetch_add(bytes - gauge.bytes.get(), std::memory_order_relaxed);
  gauge.bytes.set(bytes);
  gauge.first_offset.set(log.start().offset);
  gauge.next_offset.set(log.visible().offset);
  const bool has_sealed =
      log.segments().size() > 1 && log.segments()[1].position <= log.visible().position;
  gauge.oldest_sealed_ms.set(has_sealed ? 1 + log.segments()[1].time.time_since_epoch().count()
                                        : 0);
}

void Partitions::apply_retention() {
  const WallTime now = shard_.wall_of(shard_.now);
  std::vector<stream::StreamId> due;
  for (auto at = reviews_.begin(); at != reviews_.end() && at->first <= now; ++at)
    due.push_back(at->second);
  for (const stream::StreamId id : due) {
    Held& held = streams_.at(id);
    for (std::uint32_t index = 0; index < held.partitions.size(); ++index) {
      if (is_in_charge(held, index)) trim_by_age(held, index);
    }
    trim_by_size(held);
    set_review(held, next_review_of(held));
  }
}

void Partitions::set_review(Held& held, WallTime due) {
  if (due == held.review_due) return;
  reviews_.erase({std::exchange(held.review_due, due), held.stream->id});
  if (due != WallTime::max()) reviews_.emplace(due, held.stream->id);
}

// Unless it grows first.
WallTime Partitions::next_review_of(const Held& held) const {
  // Nothing tells of a new leader, of what other nodes have stored, or of the end of a backup.
  if (shard_.peers || shard_.commits.storage.is_pinned()) return kAtOnce;
  const std::chrono::milliseconds max_age = held.stream->max_age;
  WallTime due = WallTime::max();
  for (const Partition& partition : held.partitions) {
    if (max_age.count() == 0 || partition.log == nullptr || partition.log->segments().empty())
      continue;
    due = std::min(due, partition.log->end_of_segment(0).time + max_age);
    const WallTime roll = partition.segment_began + max_age / kSegmentsRetained;
    if (roll >= shard_.wall_of(shard_.now)) due = std::min(due, roll);
  }
  return due;
}

void Partitions::trim_by_age(Held& held, std::uint32_t partition) {
  const std::chrono::milliseconds max_age = held.stream->max_age;
  log::Log& log = *held.partitions[partition].log;
  if (max_age.count() != 0) {
    const WallTime now = shard_.wall_of(shard_.now);
    if (now - held.partitions[partition].segment_began > max_age / kSegmentsRetained) log.roll();
    std::size_t old = 0;
    while (old < log.segments().size() && now - log.end_of_segment(old).time > max_age) ++old;
    if (old != 0) shard_.commits.storage.trim(log, log.end_of_segment(old - 1).position);
  }
  // A backup may have put off an earlier trim.
  show(held, partition);
}

void Partitions::receive(record::Trim trim) {
  const auto found = streams_.find(trim.stream);
  if (found == streams_.end()) return;
  trim_by_size(found->second);
  set_review(found->second, kAtOnce);
}

// The stream's oldest segment goes first, whichever shard has it.
void Partitions::trim_by_size(Held& held) {
  const stream::Stream& stream = *held.stream;
  log::Storage& storage = shard_.commits.storage;
  std::vector<std::uint32_t> elsewhere;  // Whose leaders will each remove a segment by themselves.
  while (stream.max_bytes != 0 && !storage.is_pinned()) {
    std::uint64_t total = 0;
    std::pair<std::uint64_t, std::uint32_t> oldest{UINT64_MAX, 0};
    for (std::uint32_t index = 0; index < stream.partitions(); ++index) {
      const stream::PartitionGauge& gauge = *stream.gauges[index];
      if (std::ranges::count(elsewhere, index) != 0) {
        total += gauge.bytes.get() - std::min(gauge.bytes.get(), segment_bytes_of(stream));
        continue;
      }
      total += gauge.bytes.get();
      if (const std::uint64_t time = gauge.oldest_sealed_ms.get())
        oldest = std::min(oldest, {time, index});
    }
    if (total <= stream.max_bytes || oldest.first == UINT64_MAX) return;
    if (shard_.peers && stream.gauges[oldest.second]->is_own.get() == 0) {
      elsewhere.push_back(oldest.second);
      continue;
    }
    log::Log* const log = held.partitions[oldest.second].log;
    if (log == nullptr) {
      const std::size_t owner = stream.shard_of(oldest.second, shard_.fabric.shards());
      return shard_.outbox.send(static_cast<ShardIndex>(owner), record::Trim{stream.id});
    }
    if (log->segments().size() > 1) storage.trim(*log, log->segments()[1].position);
    show(held, oldest.second);
  }
}

}  // namespace switchyard
