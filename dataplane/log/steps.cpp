#include "dataplane/log/steps.h"

namespace switchyard::log {

// Pieces that lie end to end are written together.
void replay(Steps& steps, std::span<const Testimony::Piece> pieces, std::uint64_t synced) {
  entry::Append joined{};
  std::string bytes;
  const auto write = [&] {
    if (bytes.empty()) return;
    steps.write(SegmentFile{joined.log, joined.segment}.text(), joined.position - joined.segment,
                bytes);
    bytes.clear();
  };
  for (const Testimony::Piece& piece : pieces) {
    if (piece.where.position + piece.where.size <= synced) continue;
    if (piece.where.segment != joined.segment ||
        piece.where.position != joined.position + bytes.size() || bytes.size() > 4 * kMiB) {
      write();
    }
    if (bytes.empty()) joined = piece.where;
    bytes += piece.bytes;
  }
  write();
}

}  // namespace switchyard::log
