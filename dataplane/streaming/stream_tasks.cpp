#include "dataplane/streaming/stream_tasks.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/streaming/named_subscriptions.h"
#include "dataplane/streaming/partitions.h"
#include "dataplane/streaming/streams.h"

namespace switchyard {
namespace {

constexpr std::size_t kBrowsedBytes = 16 * kMiB;
constexpr std::size_t kScannedBytesAStep = 512 * kKiB;
constexpr const char* kStreamIsGone = "the stream has just been deleted";
constexpr const char* kLeaderHasChanged = "the partition is changing its leader; try again";

// Reads one partition up to what was committed when it began, while `visit` returns true.
class Scan {
 public:
  using Visit = std::function<bool(const log::Frame&)>;

  Scan(const log::Log& log, const log::Point& from, Visit visit)
      : state_(std::make_shared<State>(State{log.name(), from, log.visible(), std::move(visit)})) {}

  Progress advance(Commits& commits, Replication* const& replication, std::string& error) {
    State& state = *state_;
    if (state.is_reading) return Progress::waiting;
    log::Log* const log = commits.storage.find(state.log);
    if (log == nullptr) state.error = kStreamIsGone;
    if (replication && !replication->serves(state.log)) state.error = kLeaderHasChanged;
    if (!state.error.empty()) error = state.error;
    if (log == nullptr || !state.error.empty() || state.next.position >= state.end.position)
      return Progress::done;
    state.is_reading = true;
    commits.storage.read(*log, state.next, kScannedBytesAStep,
                         [weak = std::weak_ptr(state_)](const log::Reading& reading) {
                           if (const auto alive = weak.lock()) alive->take(reading);
                         });
    return Progress::working;
  }

 private:
  struct State {
    void take(const log::Reading& reading) {
      is_reading = false;
      error = reading.damage;
      next = std::all_of(reading.frames.begin(), reading.frames.end(), visit) ? reading.next : end;
    }

    log::Name log;
    log::Point next;
    log::Point end;
    Visit visit;
    std::string error;
    bool is_reading = false;
  };

  std::shared_ptr<State> state_;
};

}  // namespace

namespace command {

Task open_partitions(const std::shared_ptr<const stream::Directory>& directory) {
  return [&directory](Replication* const& replication, Partitions& partitions,
                      NamedSubscriptions& named) {
    partitions.install(directory);
    named.install(directory);
    if (replication) replication->note_directory();
  };
}

Task follow(const std::shared_ptr<const stream::Directory>& directory) {
  return until_routed([&directory](Streams& streams) { streams.install(directory); });
}

Task fence(stream::StreamId id) {
  return [id](Streams& streams) { streams.fence(id); };
}

Task settle(const stream::Stream& stream, stream::Offsets& offsets, std::string& error) {
  return [&, barrier = std::optional<std::uint64_t>(), ticket = std::optional<log::Ticket>()](
             Runtime& runtime, Commits& commits) mutable {
    log::Storage& storage = commits.storage;
    if (!barrier) {
      barrier = runtime.barriers.request();
      return Progress::working;
    }
    if (!runtime.barriers.has_passed(*barrier)) return Progress::waiting;
    if (!ticket) ticket = storage.request_commit();
    if (!storage.is_committed(*ticket)) {
      if (!commits.is_well()) error = kDiskFault.detail;
      return error.empty() ? Progress::waiting : Progress::done;
    }
    for (std::uint32_t index = 0; index < stream.partitions(); ++index) {
      if (const log::Log* const log = storage.find(log_of(stream.id, index)))
        offsets[index] = log->end().offset;
    }
    return Progress::done;
  };
}

}  // namespace command

namespace query {

Task offsets_at(const stream::Stream& stream, WallTime time, stream::Offsets& offsets,
                std::string& error) {
  return [&, time, next = std::uint32_t{0}, scan = std::optional<Scan>()](
             Runtime& runtime, Commits& commits, Replication* const& replication) mutable {
    if (scan) {
      if (const Progress progress = scan->advance(commits, replication, error);
          progress != Progress::done)
        return progress;
      scan.reset();
    }
    while (next < stream.partitions() &&
           (stream.shard_of(next, runtime.fabric.shards()) != runtime.index ||
            (replication && !replication->serves(log_of(stream.id, next)))))
      ++next;
    if (next == stream.partitions() || !error.empty()) return Progress::done;
    const log::Log* const log = commits.storage.find(log_of(stream.id, next));
    if (log == nullptr) {
      error = kStreamIsGone;
      return Progress::done;
    }
    std::uint64_t& offset = offsets[next++];
    offset = log->visible().offset;
    scan.emplace(*log, log->before(time), [&offset, time](const log::Frame& frame) {
      if (frame.header.time >= time) offset = frame.header.offset;
      return frame.header.time < time;
    });
    return Progress::working;
  };
}

Task browse(stream::StreamId id, std::uint32_t partition, std::uint64_t offset, std::size_t limit,
            std::vector<stream::MessageCopy>& found, std::string& error) {
  const auto take = [=, &found, bytes = std::make_shared<std::size_t>(0)](const log::Frame& frame) {
    if (frame.end().offset <= offset) return true;
    const auto has_room = [&] { return found.size() < limit && *bytes < kBrowsedBytes; };
    stream::Entries entries(frame);
    for (stream::ParsedMessage message; has_room() && entries.next(message);) {
      if (message.offset >= offset)
        *bytes += found.emplace_back(stream::copy_of(message, partition)).packet.size();
    }
    return has_room();
  };
  return [=, &found, &error, scan = std::optional<Scan>()](
             Commits& commits, Replication* const& replication) mutable {
    const log::Log* const log = commits.storage.find(log_of(id, partition));
    if (log == nullptr) {
      error = kStreamIsGone;
      return Progress::done;
    }
    if (!scan) scan.emplace(*log, log->before(offset), take);
    const Progress progress = scan->advance(commits, replication, error);
    // The next page begins at the damage, and names it.
    if (!found.empty()) error.clear();
    return progress;
  };
}

}  // namespace query
}  // namespace switchyard
