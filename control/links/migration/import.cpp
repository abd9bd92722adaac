#include "control/links/migration/import.h"

#include <fmt/format.h>

#include "control/links/spool/retained_record.h"
#include "dataplane/base/hash.h"

namespace switchyard::links {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kImportPieceBytes = kMiB;
// An earlier release's repair left this if it was interrupted. It is whole.
constexpr const char* kRepairedLinksDb = "links.db.repaired";

// A file that is kept keeps its journal too.
void set_links_db_aside(const fs::path& folder, const std::string& name) {
  if (fs::exists(folder / LinksDb::kFile)) fs::rename(folder / LinksDb::kFile, folder / name);
  if (fs::exists(folder / LinksDb::kJournalFile))
    fs::rename(folder / LinksDb::kJournalFile, folder / (name + "-wal"));
}

// What the log has already stays, but blocks of seen ids are joined.
void import_fact(LinkStore& store, const StoreRecord& fact, bool is_in_cluster) {
  // These held only for the node that wrote them, and only while no other had run the links since.
  if (is_in_cluster && (fact.kind == MetaKind::unreleased || fact.kind == MetaKind::delivered))
    return;
  const std::optional<Bytes> known = store.find(fact.endpoint, fact.kind, fact.name);
  if (!known) return store.put(fact.endpoint, fact.kind, fact.name, fact.value);
  using Block = DuplicateFilter::Block;
  if (fact.kind != MetaKind::seen || known->size() != sizeof(Block) ||
      fact.value.size() != sizeof(Block))
    return;
  auto block = load<Block>(known->data());
  const auto more = load<Block>(fact.value.data());
  for (std::size_t word = 0; word < block.bits.size(); ++word) block.bits[word] |= more.bits[word];
  store.put(fact.endpoint, fact.kind, fact.name, bytes_of(block));
}

// The greater version wins. A record keeps its number unless that would put it before another.
void import_value(LinkStore& store, LinkStore::Value value) {
  const std::optional<LinkStore::Value> known = store.find_value(value.topic);
  if (known && RetainedRecord::decode(*known).version >= RetainedRecord::decode(value).version)
    return;
  if (value.number != 0) value.number = std::max(value.number, store.last_value_number() + 1);
  store.put_value(value);
}

// Its new number gives the same packet id, which the far end may still hold at QoS 2.
void import_message(Spool& spool, const StoreRecord& message) {
  constexpr Number kIds = Spool::kPacketIds;
  const Number next = spool.stats().last + 1;
  spool.skip_to(next + (kIds + message.first % kIds - next % kIds) % kIds - 1);
  spool.append(WallTime(WallTime::duration(message.second)), message.value);
}

}  // namespace

std::unique_ptr<ImportSource> ImportSource::open(const LinkOptions& options) {
  const fs::path& folder = options.data_folder;
  if (fs::exists(folder / kRepairedLinksDb)) {
    set_links_db_aside(folder, "links.db.unrepaired.damaged");
    fs::rename(folder / kRepairedLinksDb, folder / LinksDb::kFile);
  }
  if (!fs::exists(folder / LinksDb::kFile)) return nullptr;
  return std::make_unique<ImportSource>(options);
}

ImportSource::ImportSource(const LinkOptions& options)
    : options_(options), file_(std::in_place, options.data_folder / LinksDb::kFile) {}

const ImportPiece* ImportSource::piece() {
  try {
    if (piece_.records.empty()) read_piece();
  } catch (const std::exception&) {
    file_.reset();
    piece_ = {};
    throw;
  }
  return piece_.records.empty() ? nullptr : &piece_;
}

void ImportSource::read_piece() {
  const fs::path path = options_.data_folder / LinksDb::kFile;
  if (!file_ && !fs::exists(path)) return;
  LinksDb& file = file_ ? *file_ : file_.emplace(path);
  while (piece_.records.size() < kImportPieceBytes) {
    const std::optional<StoreRecord> record = file.next();
    if (!record) break;
    record->append_to(piece_.records);
  }
  piece_.name = hash_of(piece_.records, piece_.name);
  if (piece_.records.empty()) remove_file(file.faults());
}

bool ImportSource::confirm(std::uint64_t name) {
  if (name != piece_.name || piece_.records.empty()) return false;
  piece_.records.clear();
  return true;
}

// The journal goes last: without it the file would read otherwise, and be imported again.
void ImportSource::remove_file(const std::vector<std::string>& faults) {
  const fs::path& folder = options_.data_folder;
  if (!faults.empty()) {
    const std::string name = fmt::format("{}.{:016x}.damaged", LinksDb::kFile, piece_.name);
    set_links_db_aside(folder, name);
    options_.warn(
        fmt::format("{} is damaged ({}): the links' log has taken what was intact, and "
                    "the file is kept as {}",
                    LinksDb::kFile, fmt::join(faults, "; "), name));
    return;
  }
  for (const char* const name : {LinksDb::kFile, LinksDb::kJournalFile}) fs::remove(folder / name);
  options_.inform(fmt::format("{} has moved into the links' log", LinksDb::kFile));
}

void import_piece(LinkStore& store, const ImportPiece& piece, bool is_in_cluster) {
  using Type = StoreRecord::Type;
  if (store.find(kLocal, MetaKind::imported, bytes_of(piece.name))) return;
  store.put(kLocal, MetaKind::imported, bytes_of(piece.name));
  for (Bytes rest = piece.records; !rest.empty();) {
    const StoreRecord record = StoreRecord::take_from(rest);
    if (record.type == Type::fact) import_fact(store, record, is_in_cluster);
    if (record.type == Type::value) import_value(store, {record.name, record.first, record.value});
    if (record.type != Type::old_message) continue;
    Spool& spool = store.spool(record.endpoint);
    import_message(spool, record);
    if (!record.name.empty()) spool.release(spool.stats().last);
  }
}

}  // namespace switchyard::links
