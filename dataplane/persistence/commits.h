// The shard's storage, and all that waits for its commits. One shard's thread only.
#pragma once

#include "dataplane/log/storage.h"
#include "dataplane/persistence/commit_queue.h"
#include "dataplane/values/causes.h"

namespace switchyard {

class Commits final : public CommitQueue {
 public:
  // Learns which logs a commit has made longer. It is also called after other news from the disk.
  using Observer = std::function<void(std::span<const log::Name> grown)>;

  Commits(Runtime& runtime, io::Disk& disk, log::StartupState startup, log::FrameCheck check);

  void add_observer(Observer observer) { observers_.push_back(std::move(observer)); }

  bool is_well() const override { return health_ == log::Health::well; }
  log::Ticket next_commit() const override { return storage.next_commit(); }
  log::Ticket request_commit() override { return storage.request_commit(); }
  bool has_passed(log::Ticket ticket) const override { return storage.is_committed(ticket); }

  // What the broker publishes of its own accord waits while this is true, as a client would.
  bool is_shard_congested() const;
  // Whether a recipient may store a message. A transaction's has been taken already.
  bool takes(const AckToken& token, std::size_t size) const {
    return token.transaction != 0 || (is_well() && storage.has_room(size));
  }
  // Counts a message that cannot be stored, and tells a publisher that awaits an answer.
  void refuse(const AckToken& token, std::size_t count, DropCause cause, mqtt::Fault fault);
  // Call after appending for a publisher.
  void hold_if_congested(PublisherAddress publisher) {
    if (storage.is_congested()) [[unlikely]]
      hold(publisher);
  }

  // The start and the end of a turn.
  std::size_t collect();
  std::size_t advance();

  log::Storage storage;

 private:
  void hold(PublisherAddress publisher);
  void note_health();

  log::Health health_ = log::Health::well;
  std::optional<Instant> commit_began_;
  std::vector<Observer> observers_;
  HeldPublishers held_;
};

}  // namespace switchyard
