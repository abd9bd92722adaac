// How the store holds namespaces, streams and subscriptions. Any thread.
#pragma once

#include "control/streams/revision.h"

namespace switchyard {

// What makes the store hold the revision's book.
std::vector<Store::Write> writes_of(const StreamRevision& revision);

Result<std::shared_ptr<const StreamBook>> read_stream_book(Store& store);
// The book as the store holds it after them, or null if they do not concern it. It throws a
// Refusal.
std::shared_ptr<const StreamBook> follow_writes(const StreamBook& base,
                                                std::span<const Store::Write> writes);

}  // namespace switchyard
