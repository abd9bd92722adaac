#include "dataplane/ownership/holders.h"

namespace switchyard::cluster {

namespace {

using Cause = frame::Refusal::Cause;

// For a node that is out of reach. If its claims come later, those that clash lose.
constexpr Duration kWaitForReclaims = std::chrono::milliseconds(500);

std::optional<Bytes> name_of_user(durable::record::User kind, Bytes name) {
  return kind != durable::record::User::anonymous ? std::optional(name) : std::nullopt;
}

}  // namespace

Holders::Holder& Holders::add(const durable::record::Holder& head, Bytes tail) {
  Holder& holder = holders_.add(tail.substr(0, head.client_id_size), runtime_.pool)->second;
  holder.head = head;
  holder.names_and_will.append(tail);
  return holder;
}

access::AclContext Holders::acl_of(Entry entry, bool& is_orphan) const {
  const Holder& holder = entry->second;
  return session_recovery_.acl_of(holder.head.user, std::string(holder.username()), entry->first,
                                  is_orphan);
}

void Holders::erase(Entry entry) {
  if (entry->second.is_stored()) log_.state_log.write(durable::record::HolderEnd{}, entry->first);
  holders_.erase(entry);
}

bool Holders::knows_all() const {
  return runtime_.now >= patient_until_ || (unheard_ & peers_.metadata().live).empty();
}

// A connection that is taken over has its will published. So the id is not given away before it is
// known whether the old connection still exists, or has died with its node.
Holders::Refusal Holders::make_way(Bytes client_id, std::optional<Bytes> username, NodeId node) {
  if (!knows_all()) return Cause::kRefused;
  if (const auto entry = holders_.find(client_id); entry != holders_.end()) {
    const durable::record::Holder head = entry->second.head;
    bool is_orphan = false;
    const bool is_same_user = name_of_user(head.user, entry->second.username()) == username;
    if (head.node != kNoNode) {
      if (!is_same_user && acl_of(entry, is_orphan).profile().client_id)
        return Cause::kBoundToAnother;
      peers_.call(head.node, frame::Evict{log_.group.part, head.claim}, client_id);
      return Cause::kRefused;
    }
    is_same_user ? erase(entry) : publish_will(entry);
  }
  const Session* const session = sessions_.find(client_id);
  if (session == nullptr || !session->persistent) return {};
  if (session->username() != username && session->acl.profile().client_id)
    return Cause::kBoundToAnother;
  return relay_host_.may_take_over(*session, node) ? Refusal() : Cause::kRefused;
}

Holders::Refusal Holders::take(const entry::Claim& claim, Bytes tail) {
  const durable::record::Holder head = claim.holder;
  const Bytes client_id = tail.substr(0, head.client_id_size);
  if (!peers_.metadata().holds(head.node, head.lease)) return Cause::kRefused;
  if (const auto own = holders_.find(client_id);
      own != holders_.end() && bytes_of(own->second.head) == bytes_of(head))
    return {};
  const std::optional<Bytes> username =
      name_of_user(head.user, tail.substr(head.client_id_size, head.username_size));
  if (const Refusal refusal = make_way(client_id, username, head.node)) return refusal;
  if (Session* const session = sessions_.find(client_id);
      session != nullptr && session->persistent) {
    if (claim.clean_start == 0 && session->username() == username) return Cause::kHasSession;
    sessions_.spare_will(*session);
    if (sessions_.take_over(*session) != nullptr)
      sessions_.expel(*session, CloseCause::taken_over, "");
  }
  if (add(head, tail).is_stored()) log_.state_log.write(head, tail);
  return {};
}

// Whatever else has the id has come later.
void Holders::take(const entry::Reclaim& reclaim, Bytes tail) {
  const durable::record::Holder head = reclaim.holder;
  const Bytes client_id = tail.substr(0, head.client_id_size);
  if (!peers_.metadata().holds(head.node, head.lease)) return;
  const auto entry = holders_.find(client_id);
  const Session* const session = sessions_.find(client_id);
  if (entry == holders_.end() && (session == nullptr || !session->persistent)) {
    add(head, tail.substr(0, std::size_t{head.client_id_size} + head.username_size));
  } else if (entry == holders_.end() || bytes_of(entry->second.head) != bytes_of(head)) {
    peers_.call(head.node, frame::Evict{log_.group.part, head.claim}, client_id);
  }
}

void Holders::take(const entry::Reclaimed& reclaimed) {
  if (reclaimed.epoch >= epoch_) unheard_.remove(reclaimed.node);
}

void Holders::take(const entry::Release& release, Bytes client_id) {
  const auto entry = holders_.find(client_id);
  if (entry == holders_.end()) return;
  const durable::record::Holder head = entry->second.head;
  if (head.lease != release.lease || head.claim != release.claim) return;
  // A node that was taken for dead may yet report a normal DISCONNECT while the will waits.
  if (head.node == kNoNode && release.will != release.kNone) return;
  if (release.will == release.kNow) return publish_will(entry);
  release.will == release.kAfterGrace ? begin_grace(entry) : erase(entry);
}

void Holders::begin_grace(Entry entry) {
  Holder& holder = entry->second;
  if (holder.will().empty()) return erase(entry);
  if (std::exchange(holder.head.node, kNoNode) != kNoNode)
    log_.state_log.write(holder.head, holder.names_and_will.bytes());
  holder.will_due = runtime_.now + Sessions::kGrace;
  wills_due_.emplace_back(holder.will_due, entry->first);
}

// The transaction and the holder's end are in one frame.
void Holders::publish_will(Entry entry) {
  bool is_orphan = false;
  const access::AclContext acl = acl_of(entry, is_orphan);
  const Publisher publisher{PublishSource::will, &acl, entry->first};
  const Bytes will = entry->second.will();
  if (!will.empty() && !is_orphan && sessions_.admits_will(publisher, will))
    transactions_.publish(log_.store, {runtime_.pool, will, mqtt::Version::v5, runtime_.now},
                          publisher);
  erase(entry);
}

void Holders::begin_leading(std::uint32_t epoch) {
  epoch_ = epoch;
  unheard_ = peers_.metadata().live;
}

void Holders::restore(const durable::State& state) {
  patient_until_ = runtime_.now + kWaitForReclaims;

  for (const auto& [client_id, stored] : state.holders) {
    add(stored.head, client_id + stored.username + stored.will);
    if (stored.head.node == kNoNode) begin_grace(holders_.find(Bytes(client_id)));
  }
  review();
}

void Holders::write_snapshot() {
  for (const auto& [client_id, holder] : holders_) {
    if (holder.is_stored()) log_.state_log.write(holder.head, holder.names_and_will.bytes());
  }
}

void Holders::unload() {
  std::erase_if(holders_, [](const auto& entry) { return entry.second.is_stored(); });
  wills_due_.clear();
}

void Holders::review() {
  for (auto next = holders_.begin(); next != holders_.end();) {
    const auto entry = next++;
    const durable::record::Holder head = entry->second.head;
    if (head.node != kNoNode &&
        (head.node > kLastNode || !peers_.metadata().holds(head.node, head.lease)))
      begin_grace(entry);
  }
}

void Holders::advance() {
  for (; !wills_due_.empty() && runtime_.now >= wills_due_.front().first &&
         !transactions_.is_congested(log_.store);
       wills_due_.pop_front()) {
    const auto entry = holders_.find(Bytes(wills_due_.front().second));
    if (entry != holders_.end() && entry->second.head.node == kNoNode &&
        runtime_.now >= entry->second.will_due)
      publish_will(entry);
  }
}

}  // namespace switchyard::cluster
