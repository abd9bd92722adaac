#include "dataplane/link_log/link_log.h"

namespace switchyard {
namespace {

// How long a hand-over waits for the links to come to rest.
constexpr Duration kLongestLinkHandOver = std::chrono::seconds(2);

const cluster::ReplicaGroup kLinksGroup = cluster::ReplicaGroup::of_links();

}  // namespace

LinkLog::LinkLog(Runtime& runtime, Commits& commits, cluster::PeerRpc* peers,
                 cluster::Replicas* replicas)
    : runtime_(runtime), commits_(commits), tunnels_(runtime.fabric.tunnels), peers_(peers),
      replicas_(replicas) {
  if (runtime.index != shard_in(runtime.fabric)) return;
  runtime.tasks.context.add(*this);
  if (replicas == nullptr) {
    log_ = commits.storage.find(kLinksGroup.log());
    set_term(true);
    return;
  }
  log_ = &replicas->adopt(kLinksGroup, *this);
  peers->add_observers({this});
}

void LinkLog::set_term(bool serves) {
  term_ = serves ? ++last_term_ : 0;
  hands_over_at_.reset();
  tunnels_.log_term.store(term_);
  tunnels_.is_handing_over.store(false);
  tunnels_.doorbell.ring();
}

// A leader without its lease may have been replaced, so its links must not send from the spools.
bool LinkLog::advance() {
  if (const bool serves = replicas_->may_acknowledge(kLinksGroup); serves != (term_ != 0))
    set_term(serves);
  if (term_ != 0) follow_successor();
  return false;
}

void LinkLog::follow_successor() {
  const cluster::Assignment* const assignment = peers_->metadata().find(kLinksGroup);
  if (assignment == nullptr || assignment->successor == cluster::kNoNode) {
    if (hands_over_at_) set_term(true);
  } else if (!hands_over_at_) {
    hands_over_at_ = runtime_.now + kLongestLinkHandOver;
    tunnels_.is_handing_over.store(true);
    tunnels_.doorbell.ring();
  } else if (runtime_.now >= *hands_over_at_) {
    replicas_->hand_over(kLinksGroup);
  }
}

void LinkLog::release(std::uint64_t term) {
  if (term != term_ || !hands_over_at_) return;
  hands_over_at_ = runtime_.now;
  replicas_->wake(kLinksGroup);
}

void LinkLog::note_metadata(const cluster::ClusterMetadata& /*before*/) {
  const cluster::NodeId host = peers_->metadata().leader_of(kLinksGroup);
  const cluster::NodeId other = peers_->others().contains(host) ? host : cluster::kNoNode;
  if (tunnels_.other_host.exchange(other) != other) tunnels_.doorbell.ring();
}

bool LinkLog::is_durable(const log::Point& point) const {
  return log_->visible().position >= point.position &&
         (replicas_ == nullptr || replicas_->may_acknowledge(kLinksGroup));
}

const char* LinkLog::obstacle_to(const LinkLogCall& call) const {
  if (call.term != term_) return "this node no longer leads the links' log";
  return commits_.is_well() ? nullptr : kDiskFault.detail;
}

Progress LinkLog::finish(LinkLogCall& call, Bytes failure) {
  call.failure = failure;
  call.is_done.store(true);
  tunnels_.doorbell.ring();
  return Progress::done;
}

// A write that its caller has given up on may still be under way.
Progress LinkLog::open(LinkLogOpen& call) {
  if (log_ == nullptr && writing_ == nullptr) return finish(call);
  if (const char* const obstacle = obstacle_to(call)) return finish(call, obstacle);
  if (writing_ != nullptr || !is_durable(log_->end())) return Progress::waiting;
  call.segments.assign(log_->segments().begin(), log_->segments().end());
  call.end = log_->end();
  return finish(call);
}

Progress LinkLog::read(const std::shared_ptr<LinkLogRead>& call) {
  if (const char* const obstacle = obstacle_to(*call)) return finish(*call, obstacle);
  commits_.storage.read(*log_, call->from, call->size, [this, call](const log::Reading& reading) {
    if (call->term != term_ || reading.frames.empty()) {
      finish(*call, call->term != term_ ? obstacle_to(*call) : reading.damage);
      return;
    }
    const char* const first = reading.frames.front().body.data();
    call->bytes.assign(first, reading.frames.back().body.end());
    call->frames.assign(reading.frames.begin(), reading.frames.end());
    for (log::Frame& frame : call->frames)
      frame.body = {call->bytes.data() + (frame.body.data() - first), frame.body.size()};
    finish(*call);
  });
  return Progress::done;
}

// A large commit goes in parts, as the disk takes them. True once all of it has been appended.
bool LinkLog::append(LinkLogWrite& call) {
  log::Storage& storage = commits_.storage;
  if (log_ == nullptr) log_ = &storage.open(kLinksGroup.log());
  log_->segment_bytes = call.segment_bytes;
  if (appended_ == 0 && call.begins_segment) log_->roll();
  const std::size_t before = appended_;
  for (; appended_ < call.frames.size() && (appended_ == 0 || !storage.is_congested());
       ++appended_) {
    LinkLogWrite::Frame& frame = call.frames[appended_];
    const Bytes body = *frame.body;
    frame.at = log_->end();
    put(storage.append(*log_, body.size(), load<LinkFrameHead>(body.data()).count), body);
    log_->seal();
    call.end = log_->end();
  }
  if (appended_ != before) {
    storage.request_commit();
    if (replicas_ != nullptr) replicas_->wake(kLinksGroup);
  }
  return appended_ == call.frames.size();
}

Progress LinkLog::write(LinkLogWrite& call) {
  if (std::exchange(writing_, &call) != &call) appended_ = 0;
  const char* const obstacle = obstacle_to(call);
  if (obstacle == nullptr && !(append(call) && is_durable(call.end))) return Progress::waiting;
  writing_ = nullptr;
  if (obstacle != nullptr) return finish(call, obstacle);
  commits_.storage.trim(*log_, call.trim_to);
  return finish(call);
}

// An `Append` for the links' group is a message to that node's links, and is never answered.
void LinkLog::send(cluster::NodeId node, Bytes message) {
  const cluster::frame::Append append{
      .group = kLinksGroup, .producer = peers_->node_state.incarnation, .number = ++sent_[node]};
  if (peers_->connected().contains(node) && peers_->to(node).unsent_bytes() <= Tunnels::kMostUnsent)
    peers_->call(node, append, message);
}

const char* LinkLog::receive(const Caller& caller, const cluster::frame::Append& append,
                             Bytes message) {
  if (tunnels_.unread.load(std::memory_order_relaxed) > Tunnels::kMostUnread) return nullptr;
  const Sequence last = std::exchange(received_[caller.node], {append.producer, append.number});
  const bool follows_on = last.incarnation == append.producer && last.number + 1 == append.number;
  tunnels_.post_from_node({caller.node, !follows_on, std::string(message)});
  return nullptr;
}

}  // namespace switchyard
