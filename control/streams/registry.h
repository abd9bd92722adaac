// Holds the namespaces, streams and subscriptions, and makes each change first durable and then
// effective. A change that is refused throws a Refusal, and leaves everything as it was. Any thread
// but a shard's.
#pragma once

#include "control/rules/registry.h"
#include "control/streams/revision.h"

namespace switchyard {

class StreamRegistry {
 public:
  // As in StreamControls.
  struct Shards {
    std::function<Result<>(const std::shared_ptr<const stream::Directory>&)> install;
    std::function<Result<stream::Offsets>(const stream::Stream&)> fence;
    std::function<Result<stream::Offsets>(const stream::Stream&, WallTime)> offsets_at;
    // In a cluster, the gauges are up to a second old, and a change made here is told of.
    bool has_fresh_gauges = true;
    std::function<void(const stream::Directory&)> note_added;
    std::function<std::uint32_t()> count_nodes;  // That could keep a replica.
  };
  struct Outcome {
    StreamDifference difference;
    std::shared_ptr<const StreamBook> book;
  };
  using Edit = std::function<void(StreamRevision&)>;

  explicit StreamRegistry(Store& store) : store_(store) {}

  Result<> load();
  // From here on, each change returns only when the shards follow it. Until then, streams and their
  // subscriptions can only be added.
  void attach(Shards shards);
  // Puts in force what another node has committed.
  void follow(std::span<const Store::Write> writes);
  // It ends any fence. `is_wanted` is asked once no change is under way.
  Result<> install_again(const std::function<bool()>& is_wanted);
  void close() { book_.close(); }
  // Changes wait for as long as the lock is held.
  [[nodiscard]] std::unique_lock<std::mutex> hold() { return book_.hold(); }

  std::shared_ptr<const StreamBook> book() const { return book_.get(); }
  std::shared_ptr<const stream::Directory> directory() const;
  stream::Offsets locate(const stream::Stream& stream, const Place& place) const;

  // What changes nothing is not recorded.
  Outcome change(AuditRecord record, const Edit& edit);

  // Applies a whole document of rules in one transaction: its users and profiles replace those of
  // `rules`, and its streams are merged with these. With a `commit`, that stores it.
  struct Applied {
    Difference rules;
    Outcome streams;
  };
  Applied apply(const std::string& actor, const Json& document, Registry& rules, bool is_dry_run,
                const Registry::Commit& commit = {});

 private:
  StreamRevision revise(const StreamBook& base, const Edit& edit) const;
  // Stores `writes` with the change, and throws if it does not. After that, an error is returned.
  Result<> carry_out(const Edit& edit, std::vector<Store::Write> writes, AuditRecord record,
                     Outcome& outcome, const Registry::Commit& commit = {});

  Store& store_;
  Shards shards_;
  Current<StreamBook> book_;
};

}  // namespace switchyard
