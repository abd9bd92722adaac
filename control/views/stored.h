// How the store holds views. Any thread but a shard's.
#pragma once

#include "control/views/revision.h"

namespace switchyard {

inline constexpr std::string_view kViewKind = "view";

// What makes the store hold the revision's book.
std::vector<Store::Write> writes_of(const ViewRevision& revision);

// `readers` is as in View::compile.
Result<std::shared_ptr<const ViewBook>> read_view_book(Store& store, std::size_t readers);
// Makes a book hold what the store does after them. It throws a Refusal.
void follow_writes(ViewBook& book, std::span<const Store::Write> writes, std::size_t readers);

}  // namespace switchyard
