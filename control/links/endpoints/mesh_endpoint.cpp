#include "control/links/endpoints/mesh_endpoint.h"

#include "control/links/endpoints/site.h"

namespace switchyard::links {
namespace {

constexpr Duration kHeartbeat = std::chrono::seconds(1);
constexpr Duration kLongestSubscribing = std::chrono::seconds(2);
constexpr Duration kSiteSilence = std::chrono::seconds(30);

[[noreturn]] void refuse_frame() { throw LinkFailure("the far site sent a malformed frame"); }

}  // namespace

MeshEndpoint::MeshEndpoint(Site& site, EndpointId id, std::string name, std::uint64_t spool_size)
    : LinkEndpoint(site, id, std::move(name), spool_size), retained_(site, *this) {
  far_site_ = site.store.number(id, MetaKind::site);
  site.routing.set_far_site(id, far_site_);
  for (const auto& [stored_interest, stored_path] : site.store.metadata(id, MetaKind::interest)) {
    mqtt::Reader interest_reader(stored_interest);
    mqtt::Reader path_reader(stored_path);
    Interest interest;
    Path path;
    if (take_interest(interest_reader, interest) && take_path(path_reader, path))
      site.routing.set_interest(id, interest, path);
  }
}

void MeshEndpoint::forget_far_site(LinkStore& store, EndpointId id) {
  for (const MetaKind kind : {MetaKind::site, MetaKind::interest, MetaKind::scope})
    store.erase_all(id, kind);
}

// The far site's first frame of interests replaces this one, which is never stored.
void MeshEndpoint::assume_full_interest() {
  if (far_site_ == 0) site_.routing.set_interest(id(), {id(), std::string(kEveryTopic)}, {id()});
  retained_.assume_open_scope();
}

void MeshEndpoint::begin(const Hello& far_hello) {
  site_.routing.set_far_site(id(), far_site_ = far_hello.site);
  last_heard_ = last_heartbeat_ = site_.now;
  mark_up();
  retained_.begin(far_hello.syncs_retained);
  if (far_hello.syncs_retained)
    send_counted(FrameType::scope, encode_scope(site_.routing.acl(id())), 0);
}

void MeshEndpoint::end(const std::string& reason) {
  mark_down(reason);
  input_ = std::string();
  output_ = std::string();
  decltype(unacknowledged_)().swap(unacknowledged_);
  unacknowledged_bytes_ = acknowledged_ = taken_ = reported_taken_ = first_interests_ = 0;
  retained_.end();
  advertised_.reset();
  owes_interests_ = false;
}

void MeshEndpoint::send_counted(FrameType type, Bytes body, Number number) {
  begin_counted(type, body.size(), number);
  output_ += body;
}

void MeshEndpoint::begin_counted(FrameType type, std::size_t body_size, Number number) {
  append_frame_head(output_, type, body_size);
  if (unacknowledged_.full())
    unacknowledged_.set_capacity(std::max<std::size_t>(64, 2 * unacknowledged_.size()));
  unacknowledged_.push_back({number, SiteFrame::kHeadSize + body_size});
  unacknowledged_bytes_ += unacknowledged_.back().size;
}

void MeshEndpoint::transmit(const LinkEnvelope& envelope, Number number, bool /*is_repeat*/) {
  if (envelope.version && !retained_.far_site_syncs()) {
    send_counted(FrameType::message,
                 LinkEnvelope{envelope.id, envelope.path, envelope.message}.encode(), number);
  } else {
    begin_counted(FrameType::message, envelope.encoded_size(), number);
    envelope.append_to(output_);
  }
  if (number == 0) ++counts().sent;
}

bool MeshEndpoint::pump_retained() {
  const bool has_more =
      retained_.pump([&](Bytes body) { send_counted(FrameType::value, body, 0); });
  retained_.note_counts(acknowledged_, acknowledged_ + unacknowledged_.size());
  return has_more;
}

// Acknowledging a connection's first interests also tells the far site that they are in force.
bool MeshEndpoint::may_acknowledge() {
  return !site_.is_congested() && !is_throttled() &&
         (site_.is_in_force(awaited_refresh_) || site_.now > awaited_until_);
}

void MeshEndpoint::send_control_frames() {
  if (!is_up()) return;
  if (site_.now - last_heard_ > kSiteSilence) throw LinkFailure("the far site has gone silent");
  if (owes_interests_ && unacknowledged_bytes_ < 4 * kMostPendingBytes) send_interests();
  if (const std::optional<std::string> ready = retained_.take_ready_to_send())
    send_counted(FrameType::ready, *ready, 0);
  const bool has_news = taken_ != reported_taken_ && may_acknowledge();
  if (!has_news && site_.now - last_heartbeat_ < kHeartbeat) return;
  if (has_news) reported_taken_ = taken_;
  last_heartbeat_ = site_.now;
  mqtt::Writer count;
  put_u64(count, reported_taken_);
  append_frame(output_, FrameType::ack, count.bytes());
}

// A connection's first frame has all the interests, and later frames only the changes.
void MeshEndpoint::send_interests() {
  owes_interests_ = false;
  Interests current = site_.routing.interests_for(id());
  const bool is_whole = !advertised_;
  if (!is_whole && current == advertised_) return;
  const Interests before = std::move(advertised_).value_or(Interests());
  mqtt::Writer body;
  body.u8(is_whole);
  for (const auto& [interest, path] : before) {
    if (current.contains(interest)) continue;
    put_interest(body, interest);
    put_path(body, {});
  }
  for (const auto& [interest, path] : current) {
    if (const auto old = before.find(interest); old != before.end() && old->second == path)
      continue;
    put_interest(body, interest);
    put_path(body, path);
  }
  advertised_ = std::move(current);
  send_counted(FrameType::interests, body.bytes(), 0);
  if (is_whole) first_interests_ = acknowledged_ + unacknowledged_.size();
}

void MeshEndpoint::on_bytes(Bytes bytes) {
  last_heard_ = site_.now;
  input_ += bytes;
  Bytes rest = input_;
  while (const std::optional<SiteFrame> frame = take_site_frame(rest)) on_frame(*frame);
  input_.erase(0, input_.size() - rest.size());
}

void MeshEndpoint::on_frame(const SiteFrame& frame) {
  if (!is_up() || frame.type == FrameType::deleted) return on_greeting(frame);
  if (frame.type == FrameType::ack) return on_ack(frame.body);
  ++taken_;
  if (frame.type == FrameType::interests) return on_interests(frame.body);
  if (frame.type == FrameType::scope && retained_.on_scope(frame.body)) return;
  if (frame.type == FrameType::ready && retained_.on_ready(frame.body)) return;
  std::optional<LinkEnvelope> envelope = LinkEnvelope::decode(frame.body);
  if ((frame.type != FrameType::message && frame.type != FrameType::value) || !envelope)
    refuse_frame();
  if (is_flooding()) throw LinkFailure("this site has no room for more from the far site");
  if (frame.type == FrameType::value) return site_.merge(*this, std::move(*envelope));
  site_.forward(*this, *envelope);
}

void MeshEndpoint::on_interests(Bytes body) {
  mqtt::Reader reader(body);
  const bool is_whole = reader.u8() != 0;
  Interests changes;
  std::size_t weight = 0;
  while (!reader.empty()) {
    Interest interest;
    Path path;
    if (!take_interest(reader, interest) || !take_path(reader, path)) refuse_frame();
    weight += interest.weight();
    if (weight > 3 * kMostInterestWeight) refuse_frame();
    changes.emplace(std::move(interest), std::move(path));
  }
  if (is_whole) {
    for (const auto& [interest, path] : site_.routing.received(id())) changes.try_emplace(interest);
  }
  // Withdrawals go first, to make room.
  for (const bool is_withdrawal : {true, false}) {
    for (const auto& [interest, path] : changes) {
      if (path.empty() == is_withdrawal) set_interest(interest, path);
    }
  }
  if (!is_whole) return;
  site_.store.put(id(), MetaKind::site, {}, bytes_of(far_site_));
  awaited_refresh_ = site_.next_refresh();
  awaited_until_ = site_.now + kLongestSubscribing;
}

void MeshEndpoint::set_interest(const Interest& interest, const Path& path) {
  if (!site_.routing.set_interest(id(), interest, path))
    throw LinkFailure("the far site wants too many filters");
  mqtt::Writer name;
  put_interest(name, interest);
  if (path.empty()) return site_.store.erase(id(), MetaKind::interest, name.bytes());
  mqtt::Writer value;
  put_path(value, path);
  site_.store.put(id(), MetaKind::interest, name.bytes(), value.bytes());
}

void MeshEndpoint::on_ack(Bytes body) {
  mqtt::Reader reader(body);
  const std::uint64_t count = take_u64(reader);
  if (!reader.ok() || count - acknowledged_ > unacknowledged_.size()) refuse_frame();
  for (; acknowledged_ < count; ++acknowledged_) {
    const Unacknowledged oldest = unacknowledged_.front();
    unacknowledged_.pop_front();
    unacknowledged_bytes_ -= oldest.size;
    if (oldest.number != 0) settle(oldest.number);
  }
}

}  // namespace switchyard::links
