// Data that has arrived beyond a gap. It takes memory for the bytes that it holds, and not for the
// distance between them. One shard's thread only.
#pragma once

#include "dataplane/base/buffer.h"
#include "dataplane/tcp/ip/packet.h"
#include "dataplane/tcp/range_set.h"

namespace switchyard::tcp {

class Reassembly {
 public:
  static constexpr std::size_t kMostPieces = 1024;

  explicit Reassembly(Pool& pool) : pool_(pool), charge_(pool) { charge_.set(sizeof *this); }
  ~Reassembly();

  bool empty() const { return first_ == nullptr; }
  Sequence first_held() const { return first_->range.begin; }

  // Where segments overlap, the first to arrive counts. False when a limit kept some of it out.
  bool add(Sequence sequence, Bytes bytes);
  // Moves what now follows `next` without a gap into `to`, and returns the end of that.
  Sequence take(Sequence next, Buffer& to);
  // RFC 2018 4: first the range that changed last, then those before it.
  void write_sacks(Segment& segment, std::size_t most) const;

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const Piece* piece = first_; piece != nullptr; piece = piece->next)
      visit(piece->range.begin, piece->bytes());
  }

 private:
  struct Piece {
    Piece* next;
    Range range;

    Bytes bytes() const { return {reinterpret_cast<const char*>(this + 1), range.size()}; }
  };

  void insert(Range range, const char* bytes);
  void remove_first();
  void note_recent(Sequence sequence);

  Pool& pool_;
  Charge charge_;
  Piece* first_ = nullptr;
  Piece* last_ = nullptr;
  std::size_t pieces_ = 0;
  RangeSet held_;
  std::array<Sequence, 4> recent_;  // A number in each of the ranges that changed last.
  std::size_t recent_count_ = 0;
};

}  // namespace switchyard::tcp
