// Writes a message to the state log together with its author and provenance, and reads those back.
// One shard's thread only.
#pragma once

#include "dataplane/shard/ledger.h"
#include "dataplane/shard/view_state.h"

namespace switchyard {

// These two describe the message that was written last.
void write_author(StateLog& state_log, const Author& author);
void write_provenance(StateLog& state_log, const Provenance& provenance);

// Null if the letter has none.
std::shared_ptr<const Provenance> revive_provenance(Shard& shard, const durable::Letter& letter,
                                                    views::ViewId view,
                                                    std::uint64_t fingerprint = 0,
                                                    bool is_of_event = false);

}  // namespace switchyard
