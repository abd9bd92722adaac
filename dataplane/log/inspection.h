// Reads all of a log folder, and works out what is wrong with it and what a repair would leave. It
// changes nothing, and blocks.
#pragma once

#include <functional>

#include "dataplane/log/folder_scan.h"
#include "dataplane/log/log.h"

namespace switchyard::log {

struct Finding {
  enum class Kind : std::uint8_t {
    damage,
    torn_tail,  // A write that a crash cut off. A start removes it.
    gap,        // An earlier repair left it.
  };
  // The frames between two points, whose times are those of their intact neighbours. A time that is
  // not known is 0.
  struct Loss {
    Name log;
    Point from;
    Point to;

    std::uint64_t items() const { return to.offset - from.offset; }
  };

  Kind kind = Kind::damage;
  FileFault fault;
  std::uint64_t size = 0;  // How many of the file's bytes a repair replaces or removes.
  std::optional<Loss> loss;
};

// One log as a repair would leave it.
struct RepairPlan {
  Extent extent;
  std::vector<JournalChunk> chunks;  // What only a journal is sure to hold.
  std::vector<Point> bad_preambles;
  std::vector<Finding::Loss> gaps;  // Each lies within a segment.
};

struct Inspection {
  bool has_damage() const;

  std::vector<Finding> findings;
  std::size_t files = 0;
  std::uint64_t bytes = 0;
  std::uint64_t frames = 0;

  std::vector<RepairPlan> logs;
  std::uint32_t last_run = 0;
};

struct Inspector {
  // Gets each log's intact frames in order, and returns what is wrong inside one, or null.
  std::function<const char*(const Name&, const Frame&)> check;
  std::function<void(std::uint64_t bytes_done, std::uint64_t bytes)> progress;
};

// A file in a newer format, or one that cannot be read, is an error.
Result<Inspection> inspect(io::Folder& folder, const Inspector& inspector);

}  // namespace switchyard::log
