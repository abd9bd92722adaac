#include "control/cluster/lease.h"

namespace switchyard::cluster {

std::int64_t Lease::acquire() {
  const Instant asked = SteadyClock().now();
  EtcdSnapshot own;
  own.take(etcd_.get(entry_of(node_state_.self, {}).key));
  const auto record = own.nodes.find(node_state_.self);
  if (record == own.nodes.end() || record->second.member.incarnation != node_state_.incarnation)
    throw Refusal(Status::conflict,
                  "this node has been removed from the cluster, or another has taken its name; "
                  "restart it with an empty data folder to join again");
  const std::int64_t id = etcd_.grant(kLife);
  const std::optional<std::int64_t> revision =
      etcd_.transact({{entry_of(node_state_.self, record->second)},
                      {live_entry_of(node_state_.self, 0, id, is_leaving_)}});
  if (!revision) throw Refusal(Status::unavailable, "this node's record in etcd has just changed");
  id_ = id;
  since_ = asked;
  // While it was away, others may have been made leaders of what it led.
  is_current_from_ = *revision;
  return *revision;
}

void Lease::start(const Warn& warn) {
  worker_.start("etcd-lease", warn, [this, warn] { return renew(warn); });
}

// etcd counts from when it hears, so counting from before the request is on the safe side.
Duration Lease::renew(const Warn& warn) {
  const Instant asked = SteadyClock().now();
  try {
    const bool is_alive = id_ != 0 && etcd_.keep_alive(id_);
    if (!node_state_.reaches_etcd.exchange(true)) warn("etcd can be reached again");
    if (!is_alive) {
      if (id_.exchange(0) != 0) warn("this node's lease has expired, so it joins again");
      since_ = Instant::max();
      node_state_.lease_until = Instant();
      acquire();
    }
  } catch (const Refusal& refusal) {
    if (refusal.status == Status::unavailable && node_state_.reaches_etcd.exchange(false))
      warn(refusal.what());
    throw;
  }
  if (watcher_.await(is_current_from_, std::chrono::milliseconds(500)))
    node_state_.lease_until = asked + kLife;
  return std::chrono::milliseconds(300);
}

bool Lease::announce_leaving() {
  is_leaving_ = true;
  if (age() == Duration::zero() || !node_state_.reaches_etcd) return false;
  try {
    const std::optional<std::int64_t> revision =
        etcd_.transact({{}, {live_entry_of(node_state_.self, 0, id_, true)}});
    return revision && watcher_.await(*revision, std::chrono::seconds(1));
  } catch (const Refusal&) {
    return false;
  }
}

void Lease::give_up() {
  worker_.stop();
  since_ = Instant::max();
  node_state_.lease_until = Instant();
  try {
    if (const std::int64_t id = id_.exchange(0); id != 0 && node_state_.reaches_etcd)
      etcd_.revoke(id);
  } catch (const Refusal&) {
    // It expires by itself.
  }
}

Duration Lease::age() const {
  const Instant now = SteadyClock().now();
  return now < node_state_.lease_until.load() ? now - std::min(now, since_.load())
                                              : Duration::zero();
}

}  // namespace switchyard::cluster
