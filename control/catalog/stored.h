// How the store holds events. Any thread but a shard's.
#pragma once

#include "control/catalog/revision.h"

namespace switchyard {

inline constexpr std::string_view kEventKind = "event";

// What makes the store hold the revision's book.
std::vector<Store::Write> writes_of(const EventRevision& revision);

// `readers` is the number of shards.
Result<std::shared_ptr<const EventBook>> read_event_book(Store& store, std::size_t readers);
// Makes a book hold what the store does after them. It throws a Refusal.
void follow_writes(EventBook& book, std::span<const Store::Write> writes, std::size_t readers);

}  // namespace switchyard
