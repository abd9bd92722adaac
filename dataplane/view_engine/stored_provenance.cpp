#include "dataplane/view_engine/stored_provenance.h"

#include "dataplane/persistence/state_log.h"
#include "dataplane/routing/authors.h"

namespace switchyard {

void write_provenance(StateLog& state_log, const Provenance& provenance) {
  state_log.write_author(provenance.author);
  state_log.write(
      durable::record::Derivation{1, static_cast<std::uint16_t>(provenance.source.size())},
      Bytes(provenance.source), Bytes(provenance.ancestors));
}

std::shared_ptr<const Provenance> revive_provenance(Pool& pool, Authors& authors,
                                                    const durable::Letter& letter,
                                                    views::ViewId view, std::uint64_t fingerprint,
                                                    bool is_of_event) {
  if (letter.source.empty()) return nullptr;
  return share_provenance({view, PooledText(letter.source, pool),
                           PooledText(letter.ancestors, pool), authors.from_bytes(letter.author),
                           fingerprint, is_of_event});
}

}  // namespace switchyard
