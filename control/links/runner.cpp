#include "control/links/runner.h"

namespace switchyard::links {
namespace {

constexpr Duration kRetryDelay = std::chrono::seconds(1);
constexpr Duration kLongestStop = std::chrono::seconds(5);
constexpr Duration kBetweenPieces = std::chrono::milliseconds(250);
constexpr Duration kUntilWoken = std::chrono::hours(1);

constexpr const char* kNoLeader = "the links' log has no leader with enough replicas";

}  // namespace

LinkRunner::LinkRunner(LinkContext& context, std::shared_ptr<const LinkSnapshot> snapshot)
    : context_(context), snapshot_(std::move(snapshot)) {
  own_import_ = ImportSource::open(context.options);
}

// A loop that is stopping is followed by one that begins with the latest snapshot.
void LinkRunner::configure(std::shared_ptr<const LinkSnapshot> snapshot) {
  if (std::exchange(snapshot_, std::move(snapshot)) == snapshot_) return;
  if (loop_ != nullptr && !loop_->is_stopping()) loop_->configure(*snapshot_);
}

void LinkRunner::forget(const std::string& name) {
  if (loop_ != nullptr && !loop_->is_stopping() && loop_->forget(name))
    awaited_commit_ = store_->next_commit();
}

void LinkRunner::stop() {
  if (!stop_deadline_) stop_deadline_ = context_.environment.now() + kLongestStop;
}

// Nothing has been acknowledged that the log lacks, so starting again from the log loses nothing.
Duration LinkRunner::run_once() {
  now_ = context_.environment.now();
  state_ = context_.gateway.log_state();
  try {
    return take_turn();
  } catch (const std::exception& failure) {
    fail(failure.what());
    return {};
  }
}

void LinkRunner::shut() {
  loop_.reset();
  store_.reset();
  imports_.clear();
  storing_.clear();
  awaited_commit_ = 0;
}

void LinkRunner::fail(const std::string& cause) {
  const bool is_deposed = store_ != nullptr && store_->term() != context_.gateway.log_state().term;
  if (loop_ != nullptr) last_reports_ = loop_->reports();
  shut();
  if (is_deposed) return;
  next_attempt_ = next_import_ = now_ + kRetryDelay;
  if (std::exchange(failure_, cause) != cause)
    context_.options.warn("the links are down: " + cause);
}

void LinkRunner::follow_term(bool must_rest) {
  const bool may_run = snapshot_->is_active && state_.term != 0;
  if (store_ != nullptr) {
    const bool is_at_rest = !store_->is_loaded() || (loop_ == nullptr && !store_->is_busy());
    if (!may_run || state_.term != store_->term() || (must_rest && is_at_rest) ||
        now_ > stop_deadline_.value_or(Instant::max()))
      shut();
  }
  if (!may_run && own_import_ == nullptr) failure_.clear();
  if (store_ != nullptr) return;
  if (state_.is_handing_over && std::exchange(released_term_, state_.term) != state_.term)
    context_.gateway.release_log(state_.term);
  if (may_run && !must_rest && now_ >= next_attempt_)
    store_ = std::make_unique<LinkStore>(context_.gateway, state_.term, context_.options.tuning);
}

bool LinkRunner::takes_input() const {
  return store_ == nullptr || !(store_->is_busy() || (loop_ != nullptr && loop_->is_stopping()));
}

void LinkRunner::take_input() {
  NodeChannel::Input input = context_.nodes.take_input(now_);
  std::ranges::move(input.pieces, std::back_inserter(pieces_));
  for (NodeChannel::Import& import : input.imports) {
    if (!import.records.empty()) {
      if (store_ != nullptr) imports_[import.node] = {import.name, std::move(import.records)};
    } else if (own_import_ != nullptr && own_import_->confirm(import.name)) {
      next_import_ = {};
    }
  }
}

Duration LinkRunner::take_turn() {
  const bool must_rest = stop_deadline_ || state_.is_handing_over;
  context_.nodes.follow_host(state_.other_host, now_);
  follow_term(must_rest);
  if (store_ == nullptr) return stand_by();
  if (!store_->poll()) return kRetryDelay;
  if (takes_input()) take_input();
  if (loop_ != nullptr) return run_loop(must_rest);
  if (must_rest) return {};
  if (advance_imports()) return kBetweenPieces;
  if (!needs_loop()) {
    failure_.clear();
    return kUntilWoken;
  }
  loop_ = std::make_unique<EndpointLoop>(context_, *store_, *snapshot_);
  return run_loop(false);
}

// Only the host knows which links need no grant, and it checks for itself.
Duration LinkRunner::stand_by() {
  context_.gateway.admit_without_grants(state_.other_host != 0);
  take_input();
  for (const TunnelPiece& piece : std::exchange(pieces_, {})) {
    if (state_.other_host != 0 && piece.from.node == 0) {
      context_.nodes.relay(state_.other_host, piece, now_);
    } else if (!piece.bytes.empty()) {
      context_.nodes.refuse(piece.from, failure_.empty()
                                            ? "this cluster's links are moving to another node"
                                            : "this site cannot write its spool");
    }
  }
  if (own_import_ != nullptr && state_.other_host != 0 && now_ >= next_import_) send_own_import();
  return kRetryDelay;
}

void LinkRunner::send_own_import() {
  next_import_ = now_ + kRetryDelay;
  if (const ImportPiece* const piece = own_import_->piece()) {
    context_.nodes.send({state_.other_host, piece->name, piece->records});
  } else {
    own_import_.reset();
  }
}

// True while the links must stay at rest for it. The store's last commit is durable.
bool LinkRunner::advance_imports() {
  for (const auto& [node, name] : std::exchange(storing_, {})) {
    if (node == 0) own_import_->confirm(name);
    if (node != 0) context_.nodes.send({node, name});
  }
  if (own_import_ != nullptr) {
    if (const ImportPiece* const piece = own_import_->piece()) {
      imports_[0] = *piece;
    } else {
      own_import_.reset();
    }
  }
  if (imports_.empty()) return now_ < imports_end_;
  for (const auto& [node, piece] : std::exchange(imports_, {})) {
    import_piece(*store_, piece, context_.options.is_in_cluster());
    storing_[node] = piece.name;
    if (node != 0) imports_end_ = now_ + kBetweenPieces;
  }
  store_->commit();
  for (const TunnelPiece& piece : std::exchange(pieces_, {})) {
    if (!piece.bytes.empty())
      context_.nodes.refuse(piece.from, "this site is importing its spools");
  }
  return true;
}

// A session that the log does not know, as after a restore, would fill up and refuse publishers.
// But in a cluster, the links.db that goes with it may be yet to come from another node.
bool LinkRunner::needs_loop() {
  std::erase_if(pieces_, [](const TunnelPiece& piece) { return piece.bytes.empty(); });
  const bool is_needed = !store_->is_empty() || !pieces_.empty() || !snapshot_->links.empty();
  if (std::exchange(may_have_session_, false) && !is_needed && !context_.options.is_in_cluster())
    context_.gateway.end_own_session(std::string(kLinksClientId));
  if (!is_needed) context_.gateway.admit_without_grants(false);
  return is_needed;
}

Duration LinkRunner::run_loop(bool must_rest) {
  if (must_rest || !imports_.empty() || (pieces_.empty() && loop_->is_unused())) loop_->stop();
  const Duration rest = loop_->run_once(std::exchange(pieces_, {}));
  failure_.clear();
  last_reports_.clear();
  if (!loop_->has_stopped()) return rest;
  const bool has_ended_session = loop_->ends_session();
  loop_.reset();
  if (has_ended_session) store_->clear();
  store_->commit();
  return {};
}

void LinkRunner::add_poll_entries(std::vector<pollfd>& entries) const {
  if (loop_ != nullptr && !store_->is_busy()) loop_->add_poll_entries(entries);
}

bool LinkRunner::has_news() const {
  if (context_.gateway.log_state() != state_ || (takes_input() && context_.gateway.has_input()))
    return true;
  if (store_ == nullptr) return false;
  if (store_->is_busy()) return store_->has_news();
  return store_->has_news() || !storing_.empty() || (loop_ != nullptr && loop_->has_news());
}

// After a failure the links keep their last figures. One that is not listed is on standby.
std::vector<LinkReport> LinkRunner::reports() const {
  const bool is_running = loop_ != nullptr && !loop_->is_stopping();
  if (is_running) return loop_->reports();
  std::vector<LinkReport> all;
  if (loop_ != nullptr || !failure_.empty()) {
    all = loop_ != nullptr ? loop_->reports() : last_reports_;
  } else if (const auto local = context_.counts.find(kLocal); local != context_.counts.end()) {
    all.push_back({.name = LinkReport::kLocalName, .counts = local->second});
  }
  const bool is_host = snapshot_->is_active && state_.other_host == 0;
  for (const auto& [name, link] : snapshot_->links) {
    if (is_host && std::ranges::count(all, name, &LinkReport::name) == 0)
      all.push_back({.name = name});
  }
  for (LinkReport& report : all) {
    report.is_up = report.is_in_force = false;
    report.error = is_host && state_.term == 0 ? kNoLeader : failure_;
  }
  return all;
}

}  // namespace switchyard::links
