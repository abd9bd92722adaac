// Keeps the state log short: writes all that the shard keeps anew, a little in each turn, and then
// removes the segments from before. One shard's thread only.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "dataplane/log/journal.h"
#include "dataplane/persistence/fwd.h"

namespace switchyard {

class Snapshots {
 public:
  using HasTime = std::function<bool()>;
  // Writes a module's state again while there is time, and returns true at the end. Each snapshot
  // uses a fresh copy, so a writer keeps its place in what it has captured.
  using Writer = std::function<bool(const HasTime&)>;

  Snapshots(Runtime& runtime, Commits& commits, CommitQueue& queue, StateLog& state_log)
      : runtime_(runtime), commits_(commits), queue_(queue), state_log_(state_log) {}

  void add_writer(Writer writer) { writers_.push_back(std::move(writer)); }

  // `live_bytes` is about what a snapshot would take now.
  void expect(std::uint64_t live_bytes);
  void begin();
  bool is_under_way() const { return stage_ != Stage::idle; }
  std::size_t advance();

 private:
  enum class Stage : std::uint8_t { idle, writing, committing };

  void finish();

  Runtime& runtime_;
  Commits& commits_;
  CommitQueue& queue_;  // Says when a snapshot is safe.
  StateLog& state_log_;
  Stage stage_ = Stage::idle;
  std::uint64_t due_bytes_ = 0;  // Of the log.
  std::uint64_t start_ = 0;      // The position at which it began.
  std::uint64_t written_ = 0;
  log::Ticket paced_by_ = 0;
  std::vector<Writer> writers_;
  std::deque<Writer> unwritten_;
};

}  // namespace switchyard
