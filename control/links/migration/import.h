// Takes a links.db into the links' log, piece by piece. A piece is named by a hash of the file up
// to its end, and the log notes each name with the piece. So a crash may repeat a piece, but the
// log takes it once. The links' thread only.
#pragma once

#include "control/links/migration/links_db.h"
#include "control/links/spool/store.h"

namespace switchyard::links {

struct ImportPiece {
  std::uint64_t name = 0;
  std::string records;
};

// The side of the node that has the file.
class ImportSource {
 public:
  // Null if the data folder has no links.db. It throws for one of a newer format.
  static std::unique_ptr<ImportSource> open(const LinkOptions& options);
  explicit ImportSource(const LinkOptions& options);

  // The piece that the log has yet to confirm. Null once it has all, and the file has gone.
  // After it has thrown, it begins again with the first piece.
  const ImportPiece* piece();
  // False if that is not the name of the present piece.
  bool confirm(std::uint64_t name);

 private:
  void read_piece();
  void remove_file(const std::vector<std::string>& faults);

  const LinkOptions& options_;
  std::optional<LinksDb> file_;
  ImportPiece piece_;
};

// The side of the node that runs the links, which must be at rest. In a cluster several nodes may
// have a file, of different ages, and their contents are merged.
void import_piece(LinkStore& store, const ImportPiece& piece, bool is_in_cluster);

}  // namespace switchyard::links
