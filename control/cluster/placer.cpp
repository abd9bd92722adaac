#include "control/cluster/placer.h"

#include <algorithm>
#include <set>

namespace switchyard::cluster {

namespace {

// After an outage the nodes' leases come back one by one, and the first must not take all.
constexpr Duration kGraceForOthers = std::chrono::milliseconds(1500);
constexpr Duration kBetweenBalances = std::chrono::seconds(2);

placement::Circumstances circumstances_of(const Picture& picture) {
  placement::Circumstances circumstances{.founded_ids = picture.head.founded_ids,
                                         .balances_leaders = false};
  for (const auto& [id, record] : picture.nodes) {
    if (record.folder == picture.head.founder) circumstances.founder = id;
  }
  return circumstances;
}

}  // namespace

void Placer::start(Warn warn, Directory directory) {
  directory_ = std::move(directory);
  worker_.start("placer", std::move(warn), [this] { return step(); });
}

void Placer::propose(const node::Proposal& proposal) {
  {
    const std::lock_guard lock(mutex_);
    proposed_[proposal.unit] = proposal.assignment;
  }
  nudge();
}

// What is proposed while this waits for etcd goes together in the next step.
Duration Placer::step() {
  std::map<Unit, Etcd::Swap> swaps;
  const std::shared_ptr<const Picture> picture = observer_.picture();
  const Chart& chart = picture->chart;
  const Instant now = SteadyClock().now();
  std::erase_if(dead_since_, [&](const auto& entry) {
    return !(chart.known - chart.live).contains(entry.first);
  });
  for (const NodeId node : chart.known - chart.live) dead_since_.try_emplace(node, now);
  const bool coordinates = chart.live.first() == self_;
  const bool is_settled =
      lease_.age() > (chart.live == chart.known ? Duration::zero() : kGraceForOthers);
  if (coordinates && is_settled) coordinate(*picture, swaps);
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [unit, assignment] : std::exchange(proposed_, {}))
      swaps.try_emplace(unit, replacing(entry_of(unit, assignment)));
  }
  write(swaps);
  return std::chrono::milliseconds(coordinates && !is_settled ? 50 : 500);
}

void Placer::coordinate(const Picture& picture, std::map<Unit, Etcd::Swap>& swaps) {
  const Instant now = SteadyClock().now();
  placement::Circumstances circumstances = circumstances_of(picture);
  for (const auto& [node, since] : dead_since_) {
    if (now - since > kLongDead) circumstances.long_dead.add(node);
  }
  circumstances.balances_leaders = now >= next_balance_;
  if (circumstances.balances_leaders) next_balance_ = now + kBetweenBalances;

  const std::shared_ptr<const stream::Directory> directory = directory_();
  // The picture must know who founded the cluster, if these streams are the founder's.
  if (picture.head.number == 0) return;
  const std::vector<placement::Need> needs = placement::needs_of(*directory);
  for (const auto& [unit, assignment] : placement::plan(picture.chart, needs, circumstances))
    swaps[unit] = replacing(entry_of(unit, assignment));
  std::set<std::uint32_t> ids;
  for (const placement::Need& need : needs) ids.insert(need.unit.id);
  for (const auto& [unit, assignment] : picture.chart.assignments) {
    if (unit.id <= directory->last_id && !ids.contains(unit.id))
      swaps[unit] = removing(entry_of(unit, assignment));
  }
}

void Placer::write(const std::map<Unit, Etcd::Swap>& swaps) {
  std::vector<Etcd::Swap> all;
  all.reserve(swaps.size());
  for (const auto& [unit, swap] : swaps) all.push_back(swap);
  observer_.await(etcd_.transact_each(all), std::chrono::seconds(1));
}

void Placer::place_new(const stream::Directory& directory) {
  const std::shared_ptr<const Picture> picture = observer_.picture();
  const std::vector<placement::Need> needs = placement::needs_of(directory);
  const auto is_placed = [&](const placement::Need& need) {
    return observer_.picture()->chart.find(need.unit) != nullptr;
  };
  if (std::ranges::all_of(needs, is_placed)) return;
  std::map<Unit, Etcd::Swap> swaps;
  for (const auto& [unit, assignment] :
       placement::plan(picture->chart, needs, circumstances_of(*picture))) {
    if (assignment.version == 0) swaps[unit] = replacing(entry_of(unit, assignment));
  }
  try {
    write(swaps);
    // The coordinator may have been quicker.
    if (!std::ranges::all_of(needs, is_placed))
      observer_.await(picture->revision + 1, std::chrono::milliseconds(200));
  } catch (const Refusal&) {
    // The coordinator will see to them.
  }
}

}  // namespace switchyard::cluster
