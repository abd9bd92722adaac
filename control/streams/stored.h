// How the store holds namespaces, streams and subscriptions. Any thread.
#pragma once

#include "control/streams/revision.h"

namespace switchyard {

// What makes the store hold the revision's book.
std::vector<Store::Write> writes_of(const StreamRevision& revision);

Result<std::shared_ptr<const StreamBook>> read_stream_book(Store& store);

}  // namespace switchyard
