#include "dataplane/view_engine/views.h"

#include <algorithm>

#include "dataplane/persistence/receipts.h"
#include "dataplane/persistence/recovery.h"
#include "dataplane/routing/router.h"
#include "dataplane/view_engine/references.h"
#include "dataplane/view_engine/view_delays.h"
#include "dataplane/view_engine/view_fences.h"
#include "dataplane/view_engine/view_queue.h"
#include "dataplane/view_engine/view_throttles.h"

namespace switchyard {
namespace {

// As bytes.
constexpr std::size_t kEffortOfARoute = 16;
constexpr std::size_t kEffortOfAnExpiry = 512;
constexpr std::size_t kExpiryEffortATurn = 512 * kKiB;

// It may need the publisher's rights itself, or it keeps its results for a view that is made later.
bool needs_author(const views::View* view) {
  if (view == nullptr) return false;
  const views::PublishOptions& options = view->options();
  return view->may_need_rights() || options.retain == true || options.throttle ||
         options.delay != Duration::zero();
}

mqtt::Fault fault_for(views::Skip reason) {
  return {mqtt::Reason::quota_exceeded,
          reason == views::Skip::delay_full   ? "a view has no room to delay this message"
          : reason == views::Skip::overloaded ? "too many messages are waiting for their views"
                                              : "a view has no memory for this message"};
}

}  // namespace

bool Views::has_room(std::size_t bytes) const {
  return runtime_.pool.can_spare(bytes + runtime_.pool.budget() / 4);
}

void Views::refuse(LiveView& live, views::Skip reason, const AckToken& token) {
  ++live.counts[reason];
  runtime_.acks.refuse(token, fault_for(reason));
}

void Views::learn(const views::Directory& directory) {
  directory.for_each_change_since(learnt_, [&](views::ViewId id, auto, const auto* view) {
    LiveView& live =
        live_.try_emplace(id, id, runtime_.pool, runtime_.fabric.settings.seed).first->second;
    if (view == nullptr) {
      replace(live, nullptr);
      removed_.push_back(id);
    } else if (live.view != *view) {
      replace(live, *view);
    }
  });
  learnt_ = directory;
  note_whether_any();
}

// Without views, publishes and retained messages pay nothing for them.
void Views::note_whether_any() {
  policy_.set_has_views(!live_.empty());
  retained_.set_observer(live_.empty() ? nullptr : this);
}

void Views::replace(LiveView& live, std::shared_ptr<const views::View> view) {
  needing_authors_ += needs_author(view.get()) ? 1 : 0;
  needing_authors_ -= needs_author(live.view.get()) ? 1 : 0;
  live.view = std::move(view);
  ++live.edition;
  changed_.push_back(live.id);
  ViewDelays::note_replaced(live);
  wake(live.id);
}

void Views::change_routes() {
  if (runtime_.index != 0) return;
  learnt_.for_each_change_since(routed_, [&](views::ViewId id, const auto* old, const auto* fresh) {
    runtime_.outbox.replace_keys(route_of(id), old != nullptr ? (*old)->keys() : Outbox::Keys(),
                                 fresh != nullptr ? (*fresh)->keys() : Outbox::Keys());
  });
  routed_ = learnt_;
}

void Views::forget_removed() {
  for (const views::ViewId id : std::exchange(removed_, {})) {
    const LiveView* const live = find(id);
    if (live != nullptr && live->view == nullptr) live_.erase(id);
  }
  note_whether_any();
}

Bytes Views::ids_in(Routes routes) {
  ids_.clear();
  for (const matcher::Value value : routes) {
    const auto id = static_cast<views::ViewId>(value);
    if (RouteAddress(value).kind() == RouteKind::view && id != 0) ids_.push_back(id);
  }
  effort_ += routes.size() * kEffortOfARoute;
  if (!std::ranges::is_sorted(ids_)) std::sort(ids_.begin(), ids_.end());
  ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
  return {reinterpret_cast<const char*>(ids_.data()), ids_.size() * sizeof(views::ViewId)};
}

Bytes Views::ids_for(Bytes topic) { return ids_in(runtime_.routes_of(topic)); }

// Such a view keeps something for the source, or must keep its events in line with what it keeps.
bool Views::needs_owner(Bytes ids) {
  while (!ids.empty()) {
    const LiveView* const live = find(record::take<views::ViewId>(ids));
    if (live == nullptr || live->view == nullptr) continue;
    const views::PublishOptions& options = live->view->options();
    if (options.retain.value_or(false) || options.delay != Duration::zero()) return true;
  }
  return false;
}

std::uint32_t Views::key_of(Bytes topic) const {
  return static_cast<std::uint32_t>(hash_of(topic, runtime_.fabric.settings.seed));
}

bool Views::is_any_followed(const Run& run) const {
  for (Bytes packets = run.packets; followed_.size() != 0 && !packets.empty();) {
    if (followed_.find(key_of(fields_of(mqtt::take_frame(packets).packet, run.version).topic)))
      return true;
  }
  return false;
}

AckToken Views::follow(Bytes topic, const AckToken& parent, bool notes_refusal) {
  const std::uint32_t key = key_of(topic);
  if (IndexTable::Entry* const entry = followed_.find(key)) {
    ++entry->value;
  } else {
    followed_.insert(key, 1);
  }
  return runtime_.aggregators.open(parent, [this, key, notes_refusal](mqtt::Fault fault) {
    if (notes_refusal && mqtt::is_failure(fault.reason) && refused_.find(key) == nullptr)
      refused_.insert(key, 0);
    IndexTable::Entry& entry = *followed_.find(key);
    if (--entry.value == 0) followed_.erase(entry);
  });
}

bool Views::take_refusal(Bytes topic) {
  IndexTable::Entry* const entry = refused_.size() != 0 ? refused_.find(key_of(topic)) : nullptr;
  if (entry != nullptr) refused_.erase(*entry);
  return entry != nullptr;
}

void Views::take(const Run& run, Routes routes, const Publisher& publisher, const AckToken& token) {
  if (run.retain() || !receipts_.is_due(token, durable::kViews)) return;
  const Bytes ids = ids_in(routes);
  if (ids.empty()) return;
  runtime_.acks.expect(token);
  const bool is_for_owner =
      publisher.source == PublishSource::reference_owner || (needs_authors() && needs_owner(ids));
  const Author author = needs_authors() ? authors_.of(publisher) : Author();
  if (!is_for_owner && !is_any_followed(run)) return add_event(run, ids, token, author, false);

  for (Bytes packets = run.packets; !packets.empty();) {
    const Run one{mqtt::take_frame(packets).packet, 1, run.version};
    if (!is_for_owner && !is_any_followed(one)) {
      add_event(one, ids, token.for_one(), author, false);
      continue;
    }
    const Bytes topic = fields_of(one.packets, one.version).topic;
    const AckToken followed = follow(topic, token.for_one());
    if (const ShardIndex owner = runtime_.fabric.owner_of(topic); owner == runtime_.index) {
      add_event(one, ids, followed, author, true);
    } else {
      const record::SourceEvent source{followed, static_cast<std::uint32_t>(ids.size()),
                                       static_cast<std::uint16_t>(author.bytes().size()),
                                       one.version};
      runtime_.outbox.forward(owner, source, ids, author.bytes(), one.packets);
    }
  }
}

// The event goes through the owning shards, where no later retained value can overtake it.
void Views::publish_at_owner(const Message& event, const Author& author, const AckToken& token) {
  router_.publish({event.packet_at(runtime_.now), 1, event.version()},
                  {.source = PublishSource::reference_owner, .author = &author}, token);
}

void Views::receive(const record::SourceEvent& source, Bytes bytes) {
  add_event({bytes.substr(source.views + source.author_size), 1, source.version},
            bytes.substr(0, source.views), source.token,
            authors_.from_bytes(bytes.substr(source.views, source.author_size)), true);
}

void Views::add_event(const Run& run, Bytes ids, const AckToken& token, Author author,
                      bool is_at_owner) {
  if (queue_.has_room(run.packets.size(), token)) {
    if (!is_at_owner && !token.is_derived()) fences_.note_event();
    return queue_.add({.message = {runtime_.pool, run.packets, run.version, runtime_.now},
                       .views = {runtime_.pool, ids},
                       .token = token,
                       .author = std::move(author),
                       .is_at_owner = is_at_owner});
  }
  while (!ids.empty()) {
    if (LiveView* const live = find(record::take<views::ViewId>(ids)))
      live->counts[views::Skip::overloaded] += run.count;
  }
  if (token.awaits_results()) runtime_.acks.report(token, fault_for(views::Skip::overloaded));
}

void Views::update(Bytes ids, Message message, const AckToken& token, Fence fence) {
  if (ids.empty()) return;
  add_retained({.message = std::move(message), .views = {runtime_.pool, ids}, .fence = fence},
               token);
}

void Views::rescan(const LiveView& live, Message message, const AckToken& token) {
  add_retained({.message = std::move(message),
                .views = {runtime_.pool, bytes_of(live.id)},
                .is_rescanned = true},
               token);
}

// The message is the topic's present value, or its removal.
void Views::add_retained(ViewInput input, const AckToken& token) {
  const Bytes topic = input.message.fields_at(runtime_.now).topic;
  runtime_.acks.expect(token);
  // What a start rebuilds is no new message either.
  input.is_rescanned |= !recovery_.has_rebuilt_views();
  input.token = follow(topic, token, !input.is_rescanned);
  input.author = author_of(topic);
  if (!retained_.has_real(topic)) input.provenance = references_.provenance_of(topic);
  input.is_at_owner = true;
  queue_.add(std::move(input));
}

Author Views::author_of(Bytes topic) const {
  const SharedProvenance provenance = references_.provenance_of(topic);
  return provenance && !retained_.has_real(topic) ? provenance->author
                                                  : retained_.store().author_of(topic);
}

void Views::note_sending(Bytes topic, ShardIndex owner, record::Retain& retain) {
  retain.fence = fences_.request(owner);
  if (owner != runtime_.index) retain.follower = follow(topic, {});
}

std::optional<Bytes> Views::interest_in(Bytes topic) {
  const Bytes ids = ids_for(topic);
  return !ids.empty() || references_.is_claimed(topic) ? std::optional(ids) : std::nullopt;
}

void Views::note_changed(Bytes ids, const Message& value, const AckToken& token, Fence fence) {
  update(ids, value, token, fence);
  references_.review(value.fields_at(runtime_.now).topic, token);
}

// The views of a real value learn of it within a few turns.
void Views::note_expired(Bytes topic, bool is_reference) {
  if (is_reference) return references_.review(topic, {});
  expired_.push(retained_.removal_of(topic));
}

std::size_t Views::advance() {
  std::size_t work = due_.empty() ? 0 : serve_due();
  if (!expired_.empty()) work += pass_expiries();
  work += fences_.advance();
  return work + (review_ || runtime_.acl_snapshot != reviewed_rules_ ? review() : 0);
}

// A value that has come meanwhile is on its way through the views already.
std::size_t Views::pass_expiries() {
  take_effort();
  for (; !expired_.empty() && effort_ < kExpiryEffortATurn; expired_.pop()) {
    const Message& removal = expired_.front();
    const Bytes topic = removal.fields_at(runtime_.now).topic;
    effort_ += kEffortOfAnExpiry + topic.size();
    if (retained_.payload_of(topic).empty()) update(ids_for(topic), removal, {});
    references_.review(topic, {});
  }
  return 1;
}

// The first review follows the start, and each later one a change to the rules.
std::size_t Views::review() {
  if (!recovery_.is_over()) return 0;
  if (!review_) {
    const bool is_first = reviewed_rules_ == nullptr;
    std::vector<views::ViewId> ids;
    for (const auto& [id, live] : live_) {
      if (live.view != nullptr &&
          (is_first ? live.view->fingerprint() != 0 : live.view->may_need_rights()))
        ids.push_back(id);
    }
    review_ = {is_first ? ViewRescan::Purpose::orphans : ViewRescan::Purpose::rights,
               std::move(ids), reviewed_rules_};
    reviewed_rules_ = is_first ? runtime_.fabric.settings.acl_snapshot : runtime_.acl_snapshot;
  }
  const Progress progress = rescans_.advance(*review_);
  if (progress == Progress::done) review_.reset();
  return progress == Progress::waiting ? 0 : 1;
}

// Each gives up after a share of a turn, and then says that it is due at once.
std::size_t Views::serve_due() {
  if (!recovery_.is_over() || queue_.is_congested()) return 0;
  serving_.swap(due_);
  std::sort(serving_.begin(), serving_.end());
  serving_.erase(std::unique(serving_.begin(), serving_.end()), serving_.end());
  for (const views::ViewId id : serving_) {
    if (id == 0) references_.repeat_refused();
    LiveView* const live = find(id);
    if (live == nullptr || live->view == nullptr) continue;
    const Instant next = std::min(delays_.release(*live), throttles_.end_periods(*live));
    if (next <= runtime_.now) {
      wake(id);
    } else if (next != Instant::max()) {
      runtime_.set_timer(live->timer, TimerKind::view, id, next);
    }
  }
  serving_.clear();
  return 1;
}

}  // namespace switchyard
