#include "dataplane/view_engine/view_queue.h"

#include <algorithm>

#include "dataplane/routing/router.h"
#include "dataplane/validation/quarantine.h"
#include "dataplane/view_engine/view_delays.h"
#include "dataplane/view_engine/view_fences.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {
namespace {

using views::Skip;

// Effort is counted in bytes. A turn's share takes about a millisecond.
constexpr std::size_t kMappingEffortATurn = kMiB;
constexpr std::size_t kEffortOfAStep = 64;
constexpr std::size_t kEffortOfAClaim = 512;

// Views that outrank each other in a ring can change each other's topics for ever, without any
// chain growing. After this many hops a change only removes topics, which must come to an end.
constexpr std::size_t kMostHopsOfAChange = 64;

bool only_renames(const views::View* view, std::size_t steered_level) {
  if (view == nullptr || view->reads_payload() ||
      (steered_level != views::kNoLevel && view->is_steerable(steered_level)))
    return false;
  const views::PublishOptions& options = view->options();
  return !options.throttle && options.delay == Duration::zero() && !options.qos &&
         !options.expiry_seconds;
}

}  // namespace

bool ViewQueue::is_congested() const {
  return bytes_ > std::min(kMiB, runtime_.pool.budget() / 64);
}

bool ViewQueue::has_room(std::size_t size, const AckToken& token) const {
  return size <= runtime_.pool.room() &&
         (!token.is_derived() || bytes_ <= runtime_.pool.budget() / 8);
}

void ViewQueue::add(ViewInput input) {
  bytes_ += input.footprint();
  if (is_congested()) runtime_.backpressure.hold(held_, input.token.publisher);
  const bool is_fenced =
      input.is_at_owner && (!fenced_.empty() || !fences_.has_passed(input.fence));
  (is_fenced ? fenced_ : waiting_).push(std::move(input));
}

bool ViewQueue::may_go_on() {
  effort_ += views_.take_effort() + output_.take_effort() + mapper_.take_effort();
  return effort_ < kMappingEffortATurn && !mapper_.is_waiting() && !is_checking_ &&
         !lookups.is_waiting() && !output_.is_congested();
}

std::size_t ViewQueue::work() {
  effort_ = 0;
  views_.take_effort();
  output_.note_congestion();

  for (; !fenced_.empty() && fences_.has_passed(fenced_.front().fence); fenced_.pop())
    waiting_.push(std::move(fenced_.front()));
  if (input_) find_views();
  if (is_checking_) is_checking_ = !give(*input_views_[next_view_ - 1].live);
  while (has_input() && may_go_on()) {
    effort_ += kEffortOfAStep;
    if (!input_) {
      take_input();
    } else if (stage_ == Stage::choosing) {
      choose();
    } else if (stage_ == Stage::mapping) {
      map();
    } else {
      effort_ += kEffortOfAClaim;
      if (!claims_.withdraw_next()) stage_ = Stage::choosing;
    }
  }
  output_.flush();
  if (stage_ == Stage::choosing) {
    pinned_.reset();
  } else if (pinned_.get() != view_) {
    pinned_ = input_views_[next_view_ - 1].live->view;
  }
  if (is_idle() && !mapper_.is_waiting()) mapper_.trim();
  SWITCHYARD_ASSERT(!is_idle() || bytes_ == 0);
  if (!held_.empty() && !is_congested()) runtime_.backpressure.release(held_);
  return effort_ != 0 ? 1 : 0;
}

void ViewQueue::take_input() {
  ViewInput& input = input_.emplace(std::move(waiting_.front()));
  waiting_.pop();
  token_ = input.token.awaits_results() ? runtime_.aggregators.open(input.token)
                                        : AckToken{input.token.publisher};
  const std::size_t chain = input.provenance ? input.provenance->chain() : 0;
  token_.depth = static_cast<std::uint8_t>(
      std::min(std::max<std::size_t>(input.token.depth, chain), kMostHopsOfAChange) + 1);
  rest_ = input.message.packet_at(runtime_.now);
  steered_level_ = Authors::steered_level(input.author);
  if (Run{rest_}.retain() && !input.is_rescanned && !input.has_waited)
    input.is_repeat = views_.take_refusal(fields_of(rest_, input.message.version()).topic);
  next_view_ = view_count_ = input.views.size() / sizeof(views::ViewId);
  if (input_views_.size() < view_count_) input_views_.resize(view_count_);
  find_views();
}

// Between turns a view may be replaced, or forgotten once it claims nothing.
void ViewQueue::find_views() {
  const bool is_plain = !input_->is_at_owner && !is_too_deep(false);
  Bytes ids = input_->views.bytes();
  for (InputView& each : std::span(input_views_).first(view_count_)) {
    each.live = views_.find(record::take<views::ViewId>(ids));
    each.only_renames =
        is_plain && each.live != nullptr && only_renames(each.live->view.get(), steered_level_);

    if (each.only_renames)
      each.renamer.begin(*each.live->view, runtime_.index, runtime_.limits.max_topic_levels);
  }
  if (stage_ != Stage::choosing && input_views_[next_view_ - 1].live == nullptr) {
    stage_ = Stage::choosing;
    is_looking_up_ = is_checking_ = false;
    check_.reset();
  }
}

void ViewQueue::finish_input() {
  output_.flush();
  lookups.forget();
  bytes_ -= input_->footprint();
  input_.reset();
  ++finished_;
  runtime_.acks.report(token_, {});
}

// Goes on to the next view, and after the last to the next message.
void ViewQueue::choose() {
  while (stage_ == Stage::choosing && may_go_on()) {
    if (next_view_ == view_count_) {
      if (rest_.empty() || (view_count_ == 1 && rename(input_views_[0], rest_)))
        return finish_input();
      frame_ = mqtt::take_frame(rest_);
      is_loaded_ = false;
      next_view_ = 0;
    }
    effort_ += kEffortOfAStep;
    InputView& each = input_views_[next_view_++];
    if (Bytes packet = frame_.packet; each.live != nullptr && !rename(each, packet))
      begin(*each.live);
  }
}

// True if it has taken them all.
bool ViewQueue::rename(InputView& view, Bytes& packets) {
  if (!view.only_renames) return false;
  act_for(*view.live->view);
  const std::size_t size = packets.size();
  const std::size_t count = output_.publish_renamed(packets, input_->message.version(),
                                                    view.renamer, view.live->id, token_);
  effort_ += count * kEffortOfAStep + size - packets.size();
  view.live->counts.sources += count;
  view.live->counts.published += count;
  return packets.empty();
}

bool ViewQueue::is_too_deep(bool is_state) const {
  if (!is_state) return token_.depth > kLongestViewChain;
  return token_.depth > kMostHopsOfAChange ||
         (input_->provenance && input_->provenance->chain() >= kLongestViewChain);
}

// The results count as published by the input's author, whose payload may have chosen their topics.
void ViewQueue::act_for(const views::View& view) {
  const bool is_needed = input_->is_at_owner || views_.needs_authors();
  output_.set_author(
      is_needed ? authors_.with_steered_level(input_->author, view.steered_level(steered_level_))
                : Author());
}

// Mapping such a retained value again would undo what the view has kept of later events.
bool ViewQueue::is_older_than_events(const LiveView& live) const {
  if (!input_->is_rescanned) return false;
  const auto source = live.sources.find(source_.topic);
  return source != live.sources.end() && source->second.is_of_events &&
         source->second.edition == live.edition;
}

void ViewQueue::begin(LiveView& live) {
  if (!std::exchange(is_loaded_, true)) {
    mqtt::split_publish(frame_, input_->message.version(), source_);
    mapper_.load(source_.topic, source_.payload);
  }
  view_ = live.view.get();
  const std::optional<bool> fits =
      view_ != nullptr ? mapper_.selects(*view_, source_.topic) : false;
  if (!fits) {
    --next_view_;  // It is chosen again after the wait.
    return;
  }
  // Every node has a retained source, and one of them is enough to make events of it.
  const bool is_selected =
      *fits && (!source_.retain || view_->options().retain != false || router_.is_first_node());
  if ((!is_selected && !source_.retain) || is_older_than_events(live)) return;

  const bool retains =
      is_selected && input_->is_at_owner && view_->options().retain.value_or(source_.retain);
  bool is_gone = !is_selected || (source_.payload.empty() && (retains || source_.retain));
  if ((retains || !is_gone) && view_->options().delay != Duration::zero() && !input_->has_waited)
    return delay(live, retains && source_.retain);
  if (!is_gone && input_->has_waited && input_->message.has_expired(runtime_.now)) {
    if (!source_.retain) return runtime_.stats[DropCause::expired].add();
    is_gone = true;
  }
  if (!is_gone) ++live.counts.sources;
  if (!is_gone && is_too_deep(retains && source_.retain)) {
    ++live.counts[Skip::chain_too_long];
    if (!source_.retain) return;
    is_gone = true;
  }

  if (is_gone) {
    if (claims_.begin_removal(live, *input_, source_, token_)) stage_ = Stage::withdrawing;
    return;
  }
  act_for(*view_);
  needs_rights_ = view_->is_steerable(steered_level_);
  if (retains && !claims_.begin(live, *input_, source_, token_)) return;

  // The mapper's memory is not the pool's, so it takes only what the pool could spare.
  mapper_.begin(*view_, {runtime_.limits.max_topic_levels, runtime_.limits.max_packet_bytes,
                         std::max(kMiB, runtime_.pool.room() / 2)});
  stage_ = Stage::mapping;
}

// A retained source waits as the one copy that it is. An event, or what the view takes for one,
// gets a copy of its own.
void ViewQueue::delay(LiveView& live, bool is_state) {
  Message message = input_->message;
  if (!is_state) {
    mqtt::Publish fields = source_;
    fields.retain = false;
    message = Message::encode(runtime_.pool, fields, message.version(), runtime_.now);
  }
  effort_ += kEffortOfAClaim + frame_.packet.size();
  const views::PublishOptions& options = view_->options();
  const bool is_promised = source_.qos != mqtt::Qos::at_most_once && !input_->is_rescanned &&
                           (options.qos != 0 || options.retain.value_or(source_.retain));
  delays_.add(live,
              {.message = std::move(message),
               .views = {runtime_.pool, bytes_of(live.id)},
               .token = {.depth = static_cast<std::uint8_t>(token_.depth - 1)},
               .author = input_->author,
               .provenance = is_state ? input_->provenance : nullptr,
               .is_at_owner = input_->is_at_owner,
               .has_waited = true,
               .is_rescanned = input_->is_rescanned},
              is_promised ? token_ : AckToken{});
}

void ViewQueue::map() {
  using Step = views::Mapper::Step;
  LiveView& live = *input_views_[next_view_ - 1].live;
  while (may_go_on()) {
    if (is_looking_up_) {
      const bool may_read = !mapper_.is_lookup_steered(steered_level_) ||
                            authors_.may_read(input_->author, mapper_.topic());
      const std::optional<Bytes> value = may_read ? lookups.find(mapper_.topic()) : Bytes();
      if (!value) return;
      mapper_.answer(value->empty() ? std::nullopt : value);
    }
    const Step step = mapper_.next();
    effort_ += kEffortOfAStep;
    is_looking_up_ = step == Step::lookup;
    if (step == Step::output) is_checking_ = !give(live);
    if (step == Step::skipped && mapper_.skip() == Skip::no_memory) {
      views_.refuse(live, Skip::no_memory, token_);
    } else if (step == Step::skipped) {
      ++live.counts[mapper_.skip()];
    }
    if (step == Step::done) {
      stage_ = claims_.is_open() ? Stage::withdrawing : Stage::choosing;
      return;
    }
  }
}

// The mapper's last output. False if it must wait for its check.
bool ViewQueue::give(LiveView& live) {
  const Bytes topic = mapper_.topic();
  const views::PublishOptions& options = view_->options();
  mqtt::Publish fields{.topic = topic,
                       .payload = mapper_.payload(),
                       .qos = options.qos ? static_cast<mqtt::Qos>(*options.qos) : source_.qos,
                       .retain = claims_.is_open(),
                       .packet_id = 1,
                       .properties = source_.properties};
  mqtt::Version version = input_->message.version();
  if (options.expiry_seconds) {
    fields.properties = mqtt::with_expiry(source_.properties, *options.expiry_seconds, properties_);
    version = mqtt::Version::v5;
  }
  const std::size_t size = mqtt::encoded_size(fields, version);
  if (size > std::max(runtime_.limits.max_packet_bytes, frame_.packet.size())) {
    ++live.counts[Skip::too_large];
  } else if (needs_rights_ && policy_.check_rights({.source = PublishSource::steered_view,
                                                    .author = &input_->author},
                                                   topic) != PublishRefusal::none) {
    ++live.counts[Skip::not_authorized];
  } else if (const ViewOutput::CheckSteps steps =
                 output_.steps_to_check(topic, fields.payload.size());
             steps.fit_a_batch()) {
    effort_ += steps.all();
    pass_on(live, fields, version, nullptr);
  } else {
    const std::uint64_t before = validation_.validator().steps();
    const std::optional<CheckedPayload> checked = payload_checks_.prepare(check_, fields);
    if (!checked) return false;
    effort_ += steps.of_topic + validation_.validator().steps() - before;
    pass_on(live, fields, version, &*checked);
  }
  check_.reset();
  effort_ += size + (needs_rights_ ? kEffortOfAClaim : 0);
  return true;
}

void ViewQueue::pass_on(LiveView& live, const mqtt::Publish& fields, mqtt::Version version,
                        const CheckedPayload* checked) {
  if (!fields.retain && !input_->is_at_owner && !view_->options().throttle) {
    ++live.counts.published;
    return output_.publish(fields, version, live.id, token_, checked);
  }
  const PublishDecision decision =
      policy_.check({.source = PublishSource::view, .checked = checked}, fields);
  if (decision.is_refused()) {
    if (!source_.retain) quarantine_.keep(*decision.event, decision.fault, fields, {}, token_);
    ++live.counts[Skip::rejected];
  } else if (fields.retain) {
    effort_ += kEffortOfAClaim;
    claims_.claim(fields, version);
  } else {
    output_.send({{.token = token_, .view = live.id, .is_event = true, .version = version}},
                 fields);
  }
}

}  // namespace switchyard
