#include "dataplane/shard/view_letters.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

void write_author(StateLog& state_log, const Author& author) {
  if (!author.bytes().empty()) state_log.write(durable::record::Author{1}, author.bytes());
}

void write_provenance(StateLog& state_log, const Provenance& provenance) {
  write_author(state_log, provenance.author);
  state_log.write(
      durable::record::Derivation{1, static_cast<std::uint16_t>(provenance.source.size())},
      Bytes(provenance.source), Bytes(provenance.ancestors));
}

std::shared_ptr<const Provenance> revive_provenance(Shard& shard, const durable::Letter& letter,
                                                    views::ViewId view, std::uint64_t fingerprint,
                                                    bool is_of_event) {
  if (letter.source.empty()) return nullptr;
  return share_provenance(
      {view, PooledText(letter.source, shard.pool), PooledText(letter.ancestors, shard.pool),
       shard.views.authors.from_bytes(letter.author), fingerprint, is_of_event});
}

}  // namespace switchyard
