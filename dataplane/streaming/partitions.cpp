#include "dataplane/streaming/partitions.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/receipts.h"
#include "dataplane/runtime/runtime.h"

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
    log::Storage& storage = commits_.storage;
    for (log::Log* const log : storage.logs_of(log::Kind::partition)) {
      if (directory->find(static_cast<stream::StreamId>(log->name().id)) == nullptr)
        storage.discard(*log);
    }
  }
  directory->streams.for_each_change_since(
      directory_->streams, [&](stream::StreamId id, auto, const auto* fresh) {
        if (fresh == nullptr) return close(id);
        OpenStream& opened = streams_[id];
        opened.stream = *fresh;
        opened.space = directory->spaces.at(opened.stream->space);
        open(opened);
      });
  directory->spaces.for_each_change_since(
      directory_->spaces, [&](const std::string& name, const auto* old, const auto* fresh) {
        if (old == nullptr || fresh == nullptr) return;
        const std::string prefix = name + '/';
        for (auto at = directory->ids.lower_bound(prefix);
             at != directory->ids.end() && at->first.starts_with(prefix); ++at) {
          if (const auto opened = streams_.find(at->second); opened != streams_.end())
            opened->second.space = *fresh;
        }
      });
  directory_ = std::move(directory);
}

void Partitions::close(stream::StreamId id) {
  SWITCHYARD_ASSERT(last_ == nullptr);
  OpenStream& opened = streams_.at(id);
  for (std::uint32_t index = 0; index < opened.partitions.size(); ++index) {
    log::Log* const log = opened.partitions[index].log;
    if (log == nullptr) continue;
    opened.space.bytes->fetch_sub(opened.stream->gauges[index]->bytes.get(),
                                  std::memory_order_relaxed);
    commits_.storage.discard(*log);
  }
  set_review(opened, WallTime::max());
  streams_.erase(id);
}

void Partitions::open(OpenStream& opened) {
  const stream::Stream& stream = *opened.stream;
  opened.partitions.resize(stream.partitions());
  for (std::uint32_t index = 0; index < stream.partitions(); ++index) {
    if (stream.shard_of(index, runtime_.fabric.shards()) != runtime_.index) continue;
    log::Log& log = commits_.storage.open(log_of(stream.id, index));
    log.segment_bytes = segment_bytes_of(stream);
    opened.partitions[index].log = &log;
    if (is_in_charge(opened, index)) show(opened, index);
  }
  set_review(opened, kAtOnce);
}

Partitions::OpenStream* Partitions::find(stream::StreamId id) {
  if (last_ != nullptr && last_->stream->id == id) return last_;
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : last_ = &found->second;
}

void Partitions::append(const record::Append& append, Bytes key, Bytes packets) {
  const AckToken& token = append.token;
  const OpenStream* const opened = find(append.stream);
  if (opened == nullptr) return runtime_.acks.report(token, {});
  const std::size_t size = sizeof append.entry + key.size() + packets.size();
  const std::uint32_t count = append.entry.count;
  if (!commits_.takes(token, size))
    return commits_.refuse(token, count, DropCause::storage_unavailable, kDiskFault);
  if (opened->space.max_bytes != 0 && refuses_for_quota(append)) return;
  char* const room =
      commits_.storage.append(*opened->partitions[append.partition].log, size, count);
  put(put(put(room, bytes_of(append.entry)), key), packets);
  runtime_.stats[Stat::stream_messages].add(count);
  if (token.transaction != 0) {
    receipts_.write(token, append.stream);
    commits_.storage.bind();
  }
  // Consumers get only what is committed.
  if (!opened->stream->subscriptions.empty()) commits_.storage.request_commit();
  commits_.report_after(token, {});
  commits_.hold_if_congested(token.publisher);
}

bool Partitions::refuses_for_quota(const record::Append& append) {
  const OpenStream* const opened = find(append.stream);
  if (opened == nullptr || opened->space.max_bytes == 0 || append.token.is_storing() ||
      opened->space.bytes->load(std::memory_order_relaxed) < opened->space.max_bytes)
    return false;
  commits_.refuse(append.token, append.entry.count, DropCause::namespace_full, kNamespaceFull);
  return true;
}

// In a cluster, a partition's leader sees to its figures and its retention.
bool Partitions::is_in_charge(const OpenStream& opened, std::uint32_t partition) const {
  const log::Log* const log = opened.partitions[partition].log;
  return log != nullptr && (!replication_ || replication_->serves(log->name()));
}

void Partitions::show_foreign(stream::StreamId id, std::uint32_t partition,
                              std::span<const std::uint64_t> figures) {
  const OpenStream* const opened = find(id);
  if (opened == nullptr || partition >= opened->partitions.size() ||
      opened->partitions[partition].log == nullptr || is_in_charge(*opened, partition))
    return;
  stream::PartitionGauge& gauge = *opened->stream->gauges[partition];
  const std::uint64_t before = gauge.bytes.get();
  for (std::size_t index = 0; index < std::size(stream::kPartitionFigures); ++index)
    (gauge.*stream::kPartitionFigures[index]).set(figures[index]);
  opened->space.bytes->fetch_add(gauge.bytes.get() - before, std::memory_order_relaxed);
}

void Partitions::note_grown(std::span<const log::Name> logs) {
  for (const log::Name& name : logs) {
    if (name.kind != log::Kind::partition) continue;
    const auto found = streams_.find(static_cast<stream::StreamId>(name.id));
    if (found == streams_.end()) continue;
    OpenStream& opened = found->second;
    if (!is_in_charge(opened, name.part)) continue;
    show(opened, name.part);
    set_review(opened, kAtOnce);
    Partition& partition = opened.partitions[name.part];
    const std::span<const log::Point> segments = partition.log->segments();
    if (segments.empty() || segments.back().position == partition.last_segment) continue;
    // The age of a segment from before a restart is not known, so that one counts as old.
    if (std::exchange(partition.last_segment, segments.back().position) != UINT64_MAX ||
        segments.back().time == WallTime()) {
      partition.segment_began = partition.log->end().time;
    }
    trim_by_size(opened);
  }
}

void Partitions::show(OpenStream& opened, std::uint32_t partition) {
  const log::Log& log = *opened.partitions[partition].log;
  stream::PartitionGauge& gauge = *opened.stream->gauges[partition];
  const std::uint64_t bytes = log.visible().position - log.start().position;
  opened.space.bytes->fetch_add(bytes - gauge.bytes.get(), std::memory_order_relaxed);
  gauge.bytes.set(bytes);
  gauge.first_offset.set(log.start().offset);
  gauge.next_offset.set(log.visible().offset);
  const bool has_sealed =
      log.segments().size() > 1 && log.segments()[1].position <= log.visible().position;
  gauge.oldest_sealed_ms.set(has_sealed ? 1 + log.segments()[1].time.time_since_epoch().count()
                                        : 0);
}

void Partitions::apply_retention() {
  const WallTime now = runtime_.wall_of(runtime_.now);
  std::vector<stream::StreamId> due;
  for (auto at = reviews_.begin(); at != reviews_.end() && at->first <= now; ++at)
    due.push_back(at->second);
  for (const stream::StreamId id : due) {
    OpenStream& opened = streams_.at(id);
    for (std::uint32_t index = 0; index < opened.partitions.size(); ++index) {
      if (is_in_charge(opened, index)) trim_by_age(opened, index);
    }
    trim_by_size(opened);
    set_review(opened, next_review_of(opened));
  }
}

void Partitions::set_review(OpenStream& opened, WallTime due) {
  if (due == opened.review_due) return;
  reviews_.erase({std::exchange(opened.review_due, due), opened.stream->id});
  if (due != WallTime::max()) reviews_.emplace(due, opened.stream->id);
}

// When retention must next look at the stream, unless it grows first.
WallTime Partitions::next_review_of(const OpenStream& opened) const {
  // No event announces a new leader, what other nodes have stored, or the end of a backup.
  if (replication_ || commits_.storage.is_pinned()) return kAtOnce;
  const std::chrono::milliseconds max_age = opened.stream->max_age;
  WallTime due = WallTime::max();
  for (const Partition& partition : opened.partitions) {
    if (max_age.count() == 0 || partition.log == nullptr || partition.log->segments().empty())
      continue;
    due = std::min(due, partition.log->end_of_segment(0).time + max_age);
    const WallTime roll = partition.segment_began + max_age / kSegmentsRetained;
    if (roll >= runtime_.wall_of(runtime_.now)) due = std::min(due, roll);
  }
  return due;
}

void Partitions::trim_by_age(OpenStream& opened, std::uint32_t partition) {
  const std::chrono::milliseconds max_age = opened.stream->max_age;
  log::Log& log = *opened.partitions[partition].log;
  if (max_age.count() != 0) {
    const WallTime now = runtime_.wall_of(runtime_.now);
    if (now - opened.partitions[partition].segment_began > max_age / kSegmentsRetained) log.roll();
    std::size_t old = 0;
    while (old < log.segments().size() && now - log.end_of_segment(old).time > max_age) ++old;
    if (old != 0) commits_.storage.trim(log, log.end_of_segment(old - 1).position);
  }
  // A backup may have put off an earlier trim.
  show(opened, partition);
}

void Partitions::receive(record::Trim trim) {
  OpenStream* const opened = find(trim.stream);
  if (opened == nullptr) return;
  trim_by_size(*opened);
  set_review(*opened, kAtOnce);
}

// The stream's oldest segment goes first, whichever shard has it.
void Partitions::trim_by_size(OpenStream& opened) {
  const stream::Stream& stream = *opened.stream;
  log::Storage& storage = commits_.storage;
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
    if (replication_ && stream.gauges[oldest.second]->is_own.get() == 0) {
      elsewhere.push_back(oldest.second);
      continue;
    }
    log::Log* const log = opened.partitions[oldest.second].log;
    if (log == nullptr) {
      const std::size_t owner = stream.shard_of(oldest.second, runtime_.fabric.shards());
      return runtime_.outbox.send(static_cast<ShardIndex>(owner), record::Trim{stream.id});
    }
    if (log->segments().size() > 1) storage.trim(*log, log->segments()[1].position);
    show(opened, oldest.second);
  }
}

}  // namespace switchyard
