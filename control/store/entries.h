// The store's entries as JSON: reading them back, and writing those that a change touched. Any
// thread but a shard's.
#pragma once

#include "control/common/field.h"
#include "control/store/store.h"

namespace switchyard {

// The kind of the entries that hold single facts, and the facts that several folders use.
namespace stored {
inline constexpr std::string_view kFact = "fact";
inline constexpr const char* kHasChanged = "has_changed";
inline constexpr const char* kLastStreamId = "last_stream_id";
}  // namespace stored

// Gives `take` each of the store's entries of one kind. A Refusal ends it, with an error that names
// the entry.
using EntryReader = std::function<void(const std::string& name, const Field& value)>;
Result<> read_entries(Store& store, std::string_view kind, const EntryReader& take);

// What a snapshot is brought up to date from: the whole store, or another node's change.
struct StoredEntries {
  // Gives `take` the entries of one kind that have a value. For a change, a Refusal passes through.
  // For a store, the first failure is kept in `outcome`, and nothing more is read.
  void read(std::string_view kind, const EntryReader& take);

  Store* store = nullptr;
  std::span<const Store::Write> writes;
  Result<> outcome;
};

bool touches(std::span<const Store::Write> writes, std::initializer_list<std::string_view> kinds);

// What a change does to the entries of one kind.
struct ChangedNames {
  std::vector<std::string> added;
  std::vector<std::string> changed;
  std::vector<std::string> removed;

  bool empty() const { return added.empty() && changed.empty() && removed.empty(); }
  // Adds phrases such as "added 2 users".
  void count_into(std::vector<std::string>& parts, const char* noun) const;
  // Adds the writes for it. `entry_of` gives the value for a name that is not removed.
  void write_into(std::vector<Store::Write>& writes, std::string_view kind,
                  const std::function<Json(const std::string& name)>& entry_of) const;
};

}  // namespace switchyard
