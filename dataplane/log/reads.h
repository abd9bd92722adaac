// Reads committed frames, from a log's files or from what is still in memory, and checks them. One
// shard's thread only.
#pragma once

#include <array>
#include <deque>

#include "dataplane/log/job.h"
#include "dataplane/log/reading.h"

namespace switchyard::log {

class Storage;

class Reads {
 public:
  static constexpr std::size_t kMostJobs = 15;

  enum class Reach : std::uint8_t { visible, committed };

  struct Request {
    std::shared_ptr<Log> log;
    Point from;
    std::size_t size = 0;
    OnRead on_read;
    Reach reach = Reach::visible;
    std::uint32_t moves = 0;  // The log's count. If its end moves again, the read gives nothing.

    std::uint64_t end() const {
      return (reach == Reach::visible ? log->visible() : log->committed()).position;
    }
  };

  explicit Reads(Storage& storage);

  // Its callers bound these: each has a fixed number under way.
  void add(Request request) { waiting_.push_back(std::move(request)); }
  bool has_work() { return !waiting_.empty() && jobs_.find_free() != nullptr; }
  std::size_t advance();
  void finish(Job& job);

 private:
  // The part of one segment that a request can reach.
  struct Stretch {
    std::uint64_t segment;
    std::uint64_t begin;
    std::uint64_t end;
  };

  static Stretch stretch_of(const Request& request);
  void start(Job& job, Request request);
  void deliver(Request request, Bytes bytes, int error);
  void refuse(const Request& request, std::string cause);

  Storage& storage_;
  JobSet jobs_;
  std::array<Request, kMostJobs> running_;
  std::deque<Request> waiting_;
  std::vector<Frame> frames_;
};

}  // namespace switchyard::log
