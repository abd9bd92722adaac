// The registry of namespaces, streams and subscriptions. Any thread but a shard's.
#pragma once

#include "control/rules/registry.h"
#include "control/streams/stored.h"

namespace switchyard {

class StreamRegistry : public Registry<StreamSnapshot, StreamRevision> {
 public:
  // As in StreamAdmin.
  struct Shards {
    Install install;
    std::function<Result<stream::Offsets>(const stream::Stream&)> fence;
    std::function<Result<stream::Offsets>(const stream::Stream&, WallTime)> offsets_at;
    // In a cluster the gauges are up to a second old, and `on_change` is called after each local
    // change.
    bool has_fresh_gauges = true;
    std::function<void(const stream::Directory&)> on_change;
    std::function<std::uint32_t()> count_nodes;  // That could keep a replica.
  };

  explicit StreamRegistry(Store& store) : Registry(store) {}

  Result<> load();
  // From here on, each change returns only when the shards follow it. Until then, streams and their
  // subscriptions can only be added.
  void attach(Shards shards);
  // Installs a change that another node has saved.
  void follow(std::span<const Store::Write> writes);
  // It ends any fence. `is_wanted` is asked once no change is under way.
  Result<> install_again(const std::function<bool()>& is_wanted);

  stream::Offsets locate(const stream::Stream& stream, const StreamPosition& position) const;

  // Stages a document of rules: its users and profiles replace those of `rules`, and its streams
  // are merged with these.
  struct Applied {
    AccessDifference rules;
    Outcome streams;
  };
  Applied apply(Transaction& transaction, const Json& document, AccessRegistry& rules);

 private:
  void revise(StreamRevision& revision, const StreamSnapshot& base,
              const Edit& edit) const override;
  void customize(Transaction::Part& part, StreamRevision& revision) override;
  Result<> activate(const Pointer& next) override;

  Shards shards_;
};

}  // namespace switchyard
