// What the links' thread asks of the shard that keeps the links' log, and the head of that log's
// frames. docs/storage-format.md gives the bytes.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "dataplane/log/format.h"

namespace switchyard {

// Opens the body of each frame. A commit is a run of frames, and counts only with its last.
struct LinkFrameHead {
  static constexpr std::uint8_t kVersion = 1;
  enum class Holds : std::uint8_t { records = 1, messages = 2 };

  // What is wrong with the head of a frame's body, or null.
  static const char* check(Bytes body) {
    if (body.size() < sizeof(LinkFrameHead)) return "a frame of the links' log is cut short";
    const auto head = load<LinkFrameHead>(body.data());
    if (head.version != kVersion) return "a frame of the links' log has an unknown version";
    const bool is_known = head.holds == Holds::records || head.holds == Holds::messages;
    return is_known ? nullptr : "a frame of the links' log has an unknown type";
  }

  std::uint8_t version = kVersion;
  Holds holds = Holds::records;
  std::uint8_t begins_commit = 0;
  std::uint8_t ends_commit = 0;
  std::uint32_t count = 0;        // Of its records or messages.
  std::uint64_t replay_from = 0;  // Where the last whole checkpoint before this commit begins.
};
static_assert(sizeof(LinkFrameHead) == 16);

// A call belongs to the shard until `is_done`. It fails unless its term is the present one.
struct LinkLogCall {
  std::uint64_t term = 0;
  std::string failure;
  std::atomic<bool> is_done{false};  // Seq_cst: it publishes the rest, and a doorbell follows.
};

// Waits until all that has been appended is durable, and describes the log.
struct LinkLogOpen : LinkLogCall {
  std::vector<log::Point> segments;
  log::Point end;
};

// At least one frame, and then about `size` bytes of them.
struct LinkLogRead : LinkLogCall {
  log::Point from;
  std::size_t size = 0;

  std::string bytes;
  std::vector<log::Frame> frames;  // They point into `bytes`.
};

// Appends frames, and is done when they are on the disk of every in-sync replica.
struct LinkLogWrite : LinkLogCall {
  struct Frame {
    std::shared_ptr<std::string> body;
    log::Point at;  // The shard sets it.
  };

  std::vector<Frame> frames;
  std::uint64_t segment_bytes = 0;
  bool begins_segment = false;
  std::uint64_t trim_to = 0;  // Once the frames are durable, nothing before this is needed.

  log::Point end;
};

}  // namespace switchyard
