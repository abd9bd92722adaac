#include "dataplane/streaming/named_subscriptions.h"

#include <fmt/format.h>

#include "dataplane/persistence/commits.h"
#include "dataplane/session/wire_filter.h"
#include "dataplane/streaming/named_consumers.h"
#include "dataplane/streaming/named_fetches.h"

namespace switchyard {

void NamedSubscriptions::install(std::shared_ptr<const stream::Directory> directory) {
  const auto before = std::exchange(directory_, std::move(directory));
  bool has_removed = false;
  directory_->streams.for_each_change_since(
      before->streams, [&](stream::StreamId stream_id, const auto* old, const auto* fresh) {
        if (old != nullptr) {
          for (const auto& [name, subscription] : (*old)->subscriptions)
            all_.erase(subscription->id);
        }
        if (fresh != nullptr) add_all_of(*fresh);
        if (old != nullptr && remove_deleted_of(**old)) {
          fetches_.prune_later(stream_id);
          has_removed = true;
        }
      });
  if (!std::exchange(has_directory_, true)) remove_leftovers();
  fetches_.prune();
  if (has_removed) consumers_.end_deleted();
}

void NamedSubscriptions::add_all_of(const std::shared_ptr<const stream::Stream>& stream) {
  for (const auto& [name, subscription] : stream->subscriptions) {
    all_[subscription->id] = {stream, subscription};
    if (owner_of(subscription->id) == runtime_.index) reconsider(subscription->id);
  }
}

bool NamedSubscriptions::remove_deleted_of(const stream::Stream& stream) {
  bool has_removed = false;
  for (const auto& [name, subscription] : stream.subscriptions) {
    const stream::SubscriptionId id = subscription->id;
    if (exists(id)) continue;
    has_removed = true;
    stop(id);
    metadata_.set(id, {});
    if (log::Log* const log = commits_.storage.find(dead_letters_of(id)))
      commits_.storage.discard(*log);
  }
  return has_removed;
}

void NamedSubscriptions::reconsider(stream::SubscriptionId id) {
  const auto found = all_.find(id);
  if (found == all_.end() || (replication_ && !replication_->serves(dead_letters_of(id))))
    return stop(id);
  start(found->second.first, found->second.second);
}

void NamedSubscriptions::stop(stream::SubscriptionId id) {
  unreadable_.erase(id);
  const auto found = owned_.find(id);
  if (found == owned_.end()) return;
  std::erase(awake_, &found->second);
  owned_.erase(found);
  if (replication_) replication_->transport.note_stopped(id);
}

void NamedSubscriptions::start(const std::shared_ptr<const stream::Stream>& stream,
                               const std::shared_ptr<const stream::Subscription>& subscription) {
  const stream::SubscriptionId id = subscription->id;
  if (const auto found = owned_.find(id); found != owned_.end()) {
    const stream::Dispatcher& running = found->second.dispatcher;
    SWITCHYARD_ASSERT(running.subscription().type == subscription->type);
    if (&running.stream() != stream.get() || &running.subscription() != subscription.get())
      wake(id)->dispatcher.redefine(stream, subscription);
    return;
  }
  if (unreadable_.contains(id)) return;
  const Bytes stored = metadata_.find(id);
  Result<stream::Cursor> cursor =
      stored.empty() ? stream::Cursor() : stream::Cursor::decode(stored);
  if (!cursor) {
    const std::string name = stream->space + '/' + stream->name + '/' + subscription->name;
    unreadable_[id] = {
        fmt::format("subscription {} cannot run: {}", quoted(name), cursor.error().message)};
    return runtime_.notices.insist(unreadable_[id].message);
  }
  owned_.try_emplace(id, runtime_, commits_, state_log_, metadata_, recovery_, policy_,
                     transactions_, replication_, *this, stream, subscription,
                     stored.empty() ? nullptr : &*cursor);
  wake(id);
}

// A crash may have come between a deletion and the removal of what it had stored.
void NamedSubscriptions::remove_leftovers() {
  const auto is_gone = [&](std::uint64_t id) {
    return !exists(static_cast<stream::SubscriptionId>(id));
  };
  std::vector<std::uint64_t> cursors;
  for (const auto& [id, cursor] : metadata_.all()) {
    if (id <= stream::kLastId && is_gone(id)) cursors.push_back(id);
  }
  for (const std::uint64_t id : cursors) metadata_.set(id, {});
  for (log::Log* const log : commits_.storage.logs_of(log::Kind::dead)) {
    if (is_gone(log->name().id)) commits_.storage.discard(*log);
  }
}

ShardIndex NamedSubscriptions::owner_of(stream::SubscriptionId id) const {
  return static_cast<ShardIndex>(stream::owner_of(id, runtime_.fabric.shards()));
}

stream::SubscriptionId NamedSubscriptions::id_of(Bytes filter) const {
  SWITCHYARD_ASSERT(filter.starts_with(kNamedPrefix));
  filter.remove_prefix(kNamedPrefix.size());
  const std::size_t slash = filter.rfind('/');
  const auto stream = directory_->ids.find(filter.substr(0, slash));
  if (slash == Bytes::npos || stream == directory_->ids.end()) return 0;
  const auto& all = directory_->find(stream->second)->subscriptions;
  const auto found = all.find(filter.substr(slash + 1));
  return found == all.end() ? 0 : found->second->id;
}

NamedOwner* NamedSubscriptions::wake(stream::SubscriptionId id) {
  const auto found = owned_.find(id);
  if (found == owned_.end()) return nullptr;
  NamedOwner& owner = found->second;
  if (!std::exchange(owner.is_listed, true)) {
    owner.dispatcher.set_time(runtime_.now, runtime_.wall_of(runtime_.now));
    awake_.push_back(&owner);
  }
  return &owner;
}

Error NamedSubscriptions::absence_of(stream::SubscriptionId id) const {
  const auto found = unreadable_.find(id);
  if (found != unreadable_.end()) return found->second;
  return {exists(id) ? "the subscription is changing its leader; try again"
                     : "the subscription has been deleted"};
}

void NamedSubscriptions::receive(const record::Join& join) {
  if (NamedOwner* const owner = wake(join.subscription))
    return static_cast<void>(owner->join(join));
  runtime_.outbox.send(
      join.member.shard,
      record::ConsumerStatus{join.member, {}, record::ConsumerStatus::Is::unknown});
}

void NamedSubscriptions::receive(const record::Leave& leave) {
  if (NamedOwner* const owner = wake(leave.as.subscription))
    owner->dispatcher.leave(leave.as.consumer);
}

void NamedSubscriptions::receive(const record::Settle& settle) {
  if (NamedOwner* const owner = wake(settle.as.subscription))
    owner->dispatcher.settle(settle.as.consumer, settle.tag, settle.outcome);
}

// The frames were checked where they were read.
void NamedSubscriptions::receive(const record::Fetched& fetched, Bytes tail) {
  log::Reading reading{.next = fetched.next};
  if (fetched.is_damaged) reading.damage = std::exchange(tail, {});
  frames_.clear();
  while (!tail.empty()) {
    const std::uint64_t position = fetched.next.position - tail.size();
    const auto header = record::take<log::FrameHeader>(tail);
    frames_.push_back({header, tail.substr(0, header.size), position});
    tail.remove_prefix(header.size);
  }
  reading.frames = frames_;
  take_reading(fetched.asked, reading, fetched.state);
}

void NamedSubscriptions::take_reading(const record::Fetch& asked, const log::Reading& reading,
                                      stream::SourceState state) {
  if (NamedOwner* const owner = wake(asked.subscription))
    owner->dispatcher.receive(asked.fetch, reading, state);
}

std::size_t NamedSubscriptions::step() {
  for (NamedOwner* const owner : awake_) {
    owner->dispatcher.set_time(runtime_.now, runtime_.wall_of(runtime_.now));
    owner->advance();
    owner->is_listed = false;
  }
  const std::size_t work = awake_.size();
  awake_.clear();
  return work;
}

void NamedSubscriptions::store_all() {
  for (auto& [id, owner] : owned_) owner.store();
}

}  // namespace switchyard
