// The installed views, and the entry point for messages that they select. One shard's thread only.
//
// An *event*, which is a message that is not retained, is mapped on the shard where it was
// published. A retained source is mapped on the shard that owns it, and each reference topic is
// published by its own owner. While that is under way the source's topic is *followed*: its events
// go through the same shards, so that they cannot overtake the retained message. `ViewFences` keeps
// a retained message behind earlier events.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "dataplane/base/index_table.h"
#include "dataplane/retained/retained.h"
#include "dataplane/view_engine/records.h"
#include "dataplane/view_engine/view_rescans.h"
#include "matcher/matcher.h"

namespace switchyard {

class Views final : public RetainedObserver {
 public:
  static RouteAddress route_of(views::ViewId id) {
    return RouteAddress::numbered(RouteKind::view, id);
  }

  Views(Runtime& runtime, Receipts& receipts, Recovery& recovery, Authors& authors,
        PublishPolicy& policy, Router& router, Retained& retained, ViewFences& fences,
        ViewQueue& view_queue, ViewDelays& delays, ViewThrottles& throttles, References& references,
        ViewRescans& rescans)
      : runtime_(runtime), receipts_(receipts), recovery_(recovery), authors_(authors),
        policy_(policy), router_(router), retained_(retained), fences_(fences), queue_(view_queue),
        delays_(delays), throttles_(throttles), references_(references), rescans_(rescans),
        expired_(runtime.pool) {}

  const std::unordered_map<views::ViewId, LiveView>& all() const { return live_; }
  LiveView* find(views::ViewId id) {
    const auto found = live_.find(id);
    return found != live_.end() ? &found->second : nullptr;
  }
  // Whether the route is that of a view which makes retained topics even of events.
  bool retains(RouteAddress route) {
    const LiveView* const live = route.kind() == RouteKind::view ? find(route.number()) : nullptr;
    return live != nullptr && live->view != nullptr && live->view->options().retain == true;
  }
  // Views stop short of the memory that real retained topics may have.
  bool has_room(std::size_t bytes) const;
  // Counts what a view has no room for, and refuses the publisher if that awaits results.
  void refuse(LiveView& live, views::Skip reason, const AckToken& token);
  // Whether some view may need the author even of an event that it maps at once.
  bool needs_authors() const { return needing_authors_ != 0; }

  // The steps of a change, each once every shard has finished the one before. Between the last two
  // a `ViewRescan` goes over the views that have changed.
  void learn(const views::Directory& directory);
  void change_routes();
  std::vector<views::ViewId> take_changed() { return std::exchange(changed_, {}); }
  void forget_removed();

  // On the publisher's shard. `routes` are sorted, and those of views.
  void take(const Run& run, Routes routes, const Publisher& publisher, const AckToken& token);
  void receive(const record::SourceEvent& source, Bytes bytes);
  // The topic is followed until the token that this gives has had its result.
  AckToken follow(Bytes topic, const AckToken& parent, bool notes_refusal = false);

  // On the owner's shard. The ids of the views that may select a topic, valid until the next call.
  Bytes ids_for(Bytes topic);
  // The work of finding topics' views since the last call, as bytes. A topic may have thousands.
  std::size_t take_effort() { return std::exchange(effort_, 0); }
  // A retained topic has a new value, or an empty one. `token` gets a result.
  void update(Bytes ids, Message message, const AckToken& token, Fence fence = {});
  // As `update`, for one view, though the topic has not changed.
  void rescan(const LiveView& live, Message message, const AckToken& token);
  // Publishes an event that a view gave, on the shard that owns its topic.
  void publish_at_owner(const Message& event, const Author& author, const AckToken& token);
  // Of a retained topic's value, or for a reference topic of its source.
  Author author_of(Bytes topic) const;
  // Whether some of what a retained topic last gave was refused. It says so once.
  bool take_refusal(Bytes topic);

  // Its delay or throttle may have something due, now or sooner than its timer says. View 0 stands
  // for `References`.
  void wake(views::ViewId id) { due_.push_back(id); }
  bool is_idle() const { return due_.empty(); }
  // Call after the queue's turn, so that what is due gets room there before publishers do.
  std::size_t advance();

  void note_sending(Bytes topic, ShardIndex owner, record::Retain& retain) override;
  std::optional<Bytes> interest_in(Bytes topic) override;
  void note_changed(Bytes ids, const Message& value, const AckToken& token, Fence fence) override;
  void note_expired(Bytes topic, bool is_reference) override;

 private:
  void note_whether_any();
  void replace(LiveView& live, std::shared_ptr<const views::View> view);
  Bytes ids_in(Routes routes);
  bool needs_owner(Bytes ids);
  std::uint32_t key_of(Bytes topic) const;
  bool is_any_followed(const Run& run) const;
  void add_event(const Run& run, Bytes ids, const AckToken& token, Author author, bool is_at_owner);
  void add_retained(ViewInput input, const AckToken& token);
  std::size_t pass_expiries();
  std::size_t review();
  std::size_t serve_due();

  Runtime& runtime_;
  Receipts& receipts_;
  Recovery& recovery_;
  Authors& authors_;
  PublishPolicy& policy_;
  Router& router_;
  Retained& retained_;
  ViewFences& fences_;
  ViewQueue& queue_;
  ViewDelays& delays_;
  ViewThrottles& throttles_;
  References& references_;
  ViewRescans& rescans_;
  std::unordered_map<views::ViewId, LiveView> live_;
  views::Directory learnt_;
  std::vector<views::ViewId> changed_;
  std::vector<views::ViewId> removed_;  // And not yet forgotten.
  views::Directory routed_;             // On the first shard: as the trie has them.
  IndexTable followed_;                 // How often, by the hash of the topic.
  IndexTable refused_;     // The retained topics that `take_refusal` is for, by the same hash.
  Ring<Message> expired_;  // Removals. A sweep adds a bounded number each second.
  std::size_t effort_ = 0;
  std::size_t needing_authors_ = 0;
  std::shared_ptr<const access::AclSnapshot> reviewed_rules_;  // Null until the first review.
  std::optional<ViewRescan> review_;
  std::vector<views::ViewId> ids_;
  std::vector<views::ViewId> due_;
  std::vector<views::ViewId> serving_;
};

}  // namespace switchyard
