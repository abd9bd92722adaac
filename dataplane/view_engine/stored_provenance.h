// Writes a message's provenance to the state log, and reads it back. One shard's thread only.
#pragma once

#include "dataplane/durable/state.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/view_state.h"

namespace switchyard {

// Of the message that was written last.
void write_provenance(StateLog& state_log, const Provenance& provenance);

// Null if the letter has none.
std::shared_ptr<const Provenance> revive_provenance(Pool& pool, Authors& authors,
                                                    const durable::Letter& letter,
                                                    views::ViewId view,
                                                    std::uint64_t fingerprint = 0,
                                                    bool is_of_event = false);

}  // namespace switchyard
