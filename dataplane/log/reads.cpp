#include "dataplane/log/reads.h"

#include "dataplane/log/fault.h"
#include "dataplane/log/storage.h"

namespace switchyard::log {
namespace {

// A place that was kept from before a repair may now lie within a gap frame.
std::optional<Point> rest_of_gap(Bytes bytes, const Point& from) {
  bytes = bytes.substr(0, 4 * kGapBytes);
  for (std::size_t skip = 0; skip < bytes.size(); ++skip) {
    Frame frame;
    if (read_frame(bytes.substr(skip), from.position + skip, frame) != Integrity::intact ||
        frame.header.epoch != 0)
      continue;
    if ((frame.header.flags & FrameHeader::kGapGoesOn) == 0) break;
    return Point{frame.position, frame.header.offset, from.time};
  }
  return {};
}

}  // namespace

Reads::Reads(Storage& storage)
    : storage_(storage), jobs_(storage.pool_, Job::Owner::reads, kMostJobs) {}

Reads::Stretch Reads::stretch_of(const Request& request) {
  const Log& log = *request.log;
  const std::size_t index = log.segment_at(request.from.position);
  const std::uint64_t segment = log.segments()[index].position;
  return {segment, std::max(request.from.position, segment + sizeof(Preamble)),
          std::min(log.end_of_segment(index).position, request.end())};
}

// What a callback asks for waits for the next turn, so that one reader cannot keep the shard.
std::size_t Reads::advance() {
  std::size_t count = 0;
  for (std::size_t left = waiting_.size(); left > 0; --left, ++count) {
    Job* const job = jobs_.find_free();
    if (job == nullptr) break;
    Request request = std::move(waiting_.front());
    waiting_.pop_front();
    start(*job, std::move(request));
  }
  return count;
}

void Reads::start(Job& job, Request request) {
  const Log& log = *request.log;
  if (request.from.position < log.start().position) request.from = log.start();
  if (request.from.position >= request.end() || request.moves != log.moves_)
    return request.on_read({.next = request.from});
  const Stretch stretch = stretch_of(request);
  const std::uint64_t end = std::min(stretch.end, stretch.begin + request.size);
  if (stretch.begin >= log.written_.position) {
    // A copy, since the callback may append to this log.
    const Buffer copy(storage_.pool_, log.tail(stretch.begin, end));
    return deliver(std::move(request), copy.bytes(), 0);
  }
  job.buffer.extend(std::min(end, log.written_.position) - stretch.begin);
  job.prepare(Job::Kind::read, log.file_of(stretch.segment), stretch.begin - stretch.segment);
  running_[jobs_.index_of(job)] = std::move(request);
  storage_.start(job);
}

void Reads::finish(Job& job) {
  Request request = std::move(running_[jobs_.index_of(job)]);
  if (request.from.position < request.log->start().position ||
      request.from.position >= request.end() || request.moves != request.log->moves_) {
    add(std::move(request));
  } else {
    deliver(std::move(request), {job.bytes.data(), job.error == 0 ? job.bytes.size() : 0},
            job.error);
  }
  job.release();
}

void Reads::deliver(Request request, Bytes bytes, int error) {
  const Stretch stretch = stretch_of(request);
  Point next{stretch.begin, request.from.offset, request.from.time};
  frames_.clear();
  Frame frame;
  const char* content_fault = nullptr;
  const Integrity stop =
      take_frames(bytes.substr(0, stretch.end - stretch.begin), next, frame, [&] {
        if (content_fault == nullptr)
          content_fault = storage_.check_(request.log->name().kind, frame);
        if (content_fault == nullptr) frames_.push_back(frame);
      });
  if (!frames_.empty()) return request.on_read({frames_, frames_.back().end()});
  if (content_fault != nullptr) return refuse(request, content_fault);
  // The first frame is larger than what was asked for.
  const std::size_t size = sizeof(FrameHeader) + frame.header.size;
  if (stop == Integrity::cut_short && size > request.size && size <= stretch.end - stretch.begin) {
    request.size = size;
    return add(std::move(request));
  }
  if (const std::optional<Point> gap = rest_of_gap(bytes, next); gap && *gap != next) {
    request.from = *gap;
    return add(std::move(request));
  }
  refuse(request, error != 0 ? system_error("cannot read it", error).message : cause_of(stop));
}

void Reads::refuse(const Request& request, std::string cause) {
  const Stretch stretch = stretch_of(request);
  const FileFault fault{request.log->file_of(stretch.segment), stretch.begin - stretch.segment,
                        std::move(cause)};
  const Reading reading{{}, request.from, describe(fault, storage_.folder_path_)};
  storage_.report_damage(reading.damage);
  request.log->damaged_at = request.from.position;
  request.on_read(reading);
}

}  // namespace switchyard::log
