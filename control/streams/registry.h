// Holds the namespaces, streams and subscriptions, and makes each change first durable and then
// effective. A change that is refused throws a Refusal, and leaves everything as it was. Any thread
// but a shard's.
#pragma once

#include <mutex>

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
  // Waits for the change in hand and refuses later ones, which might be saved and not installed.
  void close();
  // Changes wait for as long as the lock is held.
  [[nodiscard]] std::unique_lock<std::mutex> hold() { return std::unique_lock(change_mutex_); }

  std::shared_ptr<const StreamBook> book() const;
  std::shared_ptr<const stream::Directory> directory() const;
  stream::Offsets locate(const stream::Stream& stream, const Place& place) const;

  // What changes nothing is not recorded.
  Outcome change(AuditRecord record, const Edit& edit);

  // Applies a whole document of rules in one transaction: its users and profiles replace those of
  // `rules`, and its streams are merged with these.
  struct Applied {
    Difference rules;
    Outcome streams;
  };
  Applied apply(const std::string& actor, const Json& document, Registry& rules, bool is_dry_run);

 private:
  StreamRevision revise(const StreamBook& base, const Edit& edit) const;
  // Stores `writes` with the change, and throws if it does not. After that, an error is returned.
  Result<> carry_out(const Edit& edit, std::vector<Store::Write> writes, AuditRecord record,
                     Outcome& outcome);

  Store& store_;
  std::mutex change_mutex_;  // Held throughout a change. Readers never wait for it.
  Shards shards_;
  bool is_closed_ = false;
  mutable std::mutex book_mutex_;
  std::shared_ptr<const StreamBook> book_ = std::make_shared<StreamBook>();
};

}  // namespace switchyard
