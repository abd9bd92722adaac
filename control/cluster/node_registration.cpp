#include "control/cluster/node_registration.h"

#include <fmt/core.h>

#include "control/common/encodings.h"
#include "control/common/whole_file.h"
#include "control/placement/planner.h"
#include "control/rules/passwords.h"
#include "control/store/data_folder.h"

namespace switchyard::cluster {

namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kIdentityVersion = 1;

void check_version(const Field& document, std::uint64_t known) {
  if (const Field version = document.at("version"); version.number(1, INT64_MAX) > known)
    version.refuse("a newer switchyard has written it; run that one");
}

std::optional<Identity> read_identity(const fs::path& path) {
  if (std::error_code unknown; !fs::exists(path, unknown) && !unknown) return {};
  const std::string text = or_refuse(read_whole_file(path, 1), Status::failed);
  try {
    const Json json = Json::parse(text);
    const Field document(json);
    check_version(document, kIdentityVersion);
    return Identity{document.at("cluster").text(), document.at("node").text(),
                    document.at("folder").text(), document.find("joining").has_value()};
  } catch (const Refusal& refusal) {
    throw Refusal(Status::failed, path.string() + ": " + refusal.what());
  }
}

}  // namespace

// Empty if there is none.
std::string NodeRegistration::cluster_id(bool may_found) {
  if (may_found) {
    const Json fresh = Json::Object{{"version", kKeysVersion}, {"id", to_hex(random_bytes(16))}};
    etcd_.transact(replacing({kClusterKey, fresh.dump()}));
  }
  const Etcd::Entry entry = etcd_.get(kClusterKey);
  if (!entry.value) return {};
  const Json json = Json::parse(*entry.value);
  const Field document(json, "etcd's cluster");
  check_version(document, kKeysVersion);
  return document.at("id").text();
}

void NodeRegistration::write_identity(const Identity& identity) const {
  Json::Object document{{"version", kIdentityVersion},
                        {"cluster", identity.cluster},
                        {"node", identity.node},
                        {"folder", identity.folder}};
  if (identity.is_joining) document.push_back({"joining", true});
  or_refuse(DataFolder::write_file(data_folder_ / DataFolder::kIdentity,
                                   Json(std::move(document)).dump() + '\n'),
            Status::failed);
}

Identity NodeRegistration::identify(const std::string& name, SharedStore& store) {
  const fs::path path = data_folder_ / DataFolder::kIdentity;
  const std::optional<Identity> known = read_identity(path);
  Identity identity{cluster_id(!known), name, known ? known->folder : to_hex(random_bytes(16)),
                    !known || known->is_joining};
  if (!known) {
    store.check_may_join(identity.folder);
    store.forget_cluster();
    write_identity(identity);
  } else if (known->cluster != identity.cluster) {
    throw Refusal(
        Status::conflict,
        fmt::format("the data folder belongs to a cluster that this etcd does not hold: check "
                    "--etcd and --etcd-prefix, or remove {} to start a new cluster from it",
                    path.string()));
  } else if (known->node != name) {
    throw Refusal(Status::conflict, fmt::format("the data folder is that of the node {}, not of {}",
                                                in_quotes(known->node), in_quotes(name)));
  }
  upgrade_keys();
  return identity;
}

// Its own name may still have a lease, from the run before the upgrade.
void NodeRegistration::check_none_is_outdated(const std::string& own_name) {
  const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.snapshot();
  for (const NodeId node : snapshot->metadata.live & snapshot->metadata.known) {
    if (const Member& member = snapshot->metadata.members[node];
        member.is_outdated && member.name != own_name)
      throw Refusal(
          Status::unavailable,
          fmt::format("node {} is running with version 1 of the protocol, and this one has version "
                      "{}: stop every node, and then start each with this release",
                      in_quotes(member.name), frame::kProtocolVersion));
  }
}

// Version 1 reads as version 2. The new number keeps older releases out.
void NodeRegistration::upgrade_keys() {
  const Etcd::Entry entry = etcd_.get(kClusterKey);
  const Json json = Json::parse(entry.value.value_or("{}"));
  const Field document(json, "etcd's cluster");
  if (document.at("version").number(1, INT64_MAX) >= kKeysVersion) return;
  const Json upgraded = Json::Object{{"version", kKeysVersion}, {"id", document.at("id").text()}};
  etcd_.transact(replacing({kClusterKey, upgraded.dump(), entry.revision}));
}

// A removed node's number is free only once no replica group names it.
NodeId NodeRegistration::free_id(const EtcdSnapshot& snapshot) {
  NodeSet taken = snapshot.metadata.known | snapshot.metadata.live;
  for (const auto& [group, assignment] : snapshot.metadata.assignments)
    taken = taken | assignment.replicas;
  const NodeId id = (NodeSet(UINT64_MAX) - taken).first();
  if (id == kNoNode)
    throw Refusal(Status::conflict, fmt::format("a cluster may have {} nodes", kLastNode));
  return id;
}

// A new node compares every record, so that two cannot take one name at once.
NodeId NodeRegistration::record(const Identity& identity, const Member& member) {
  for (;;) {
    const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.look();
    NodeId id = snapshot->find(member.name);
    NodeRecord record = id != kNoNode ? snapshot->nodes.at(id) : NodeRecord();
    // The other nodes have not kept the removals of retained messages for this folder.
    if (!identity.is_joining && record.folder != identity.folder)
      throw Refusal(Status::conflict,
                    "this data folder's node has been removed from the cluster or replaced, so "
                    "what it holds is out of date: empty the folder to join again");
    if (id != kNoNode && record.folder != identity.folder) {
      if (snapshot->metadata.live.contains(id))
        throw Refusal(Status::unavailable,
                      fmt::format("another node named {} is running, at {}", in_quotes(member.name),
                                  in_quotes(record.member.address)));
      withdraw_everywhere(id);
    }
    Etcd::Swap swap;
    for (NodeId other = 1; id == kNoNode && other <= kLastNode; ++other)
      swap.expected.push_back(entry_of(
          other, snapshot->nodes.contains(other) ? snapshot->nodes.at(other) : NodeRecord()));
    if (id == kNoNode) id = free_id(*snapshot);
    record.member = member;
    record.folder = identity.folder;
    swap.expected.push_back(swap.writes.emplace_back(entry_of(id, record)));
    if (!etcd_.transact(swap)) continue;
    if (identity.is_joining) write_identity({identity.cluster, identity.node, identity.folder});
    return id;
  }
}

// The node has come back with an empty folder.
void NodeRegistration::withdraw_everywhere(NodeId node) {
  for (bool is_first = true;; is_first = false) {
    const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.look();
    std::vector<Etcd::Swap> swaps;
    std::size_t lost = 0;
    for (auto [group, assignment] : snapshot->metadata.assignments) {
      const NodeSet others = assignment.replicas - NodeSet::of(node);
      if (assignment.in_sync == NodeSet::of(node)) {
        ++lost;
        assignment.in_sync.add(others.first());
      }
      if (assignment.in_sync.contains(node) && placement::withdraw(assignment, node))
        swaps.push_back(replacing(entry_of(group, assignment)));
    }
    if (is_first && lost != 0)
      warn_(
          fmt::format("the node's old data folder had the only replica in sync of {} partitions "
                      "and subscriptions: they go on with what is left",
                      lost));
    if (swaps.empty()) return;
    etcd_.transact_each(swaps);
  }
}

bool NodeRegistration::gives_up(NodeId self, const log::Name& name, bool is_damaged) {
  if (!log::is_replicated(name.kind)) return false;
  if (std::error_code unknown;
      !is_damaged && !fs::exists(data_folder_ / DataFolder::kRepaired, unknown))
    return false;
  const ReplicaGroup group = ReplicaGroup::of(name);
  try {
    for (;;) {
      EtcdSnapshot snapshot;
      snapshot.take(etcd_.get(entry_of(group, {}).key));
      if (snapshot.metadata.assignments.empty()) return false;
      Assignment assignment = snapshot.metadata.assignments.at(group);
      if (!placement::withdraw(assignment, self)) return false;
      if (etcd_.transact(replacing(entry_of(group, assignment)))) return true;
    }
  } catch (const Refusal& refusal) {
    trouble_ = refusal.what();
    return false;
  }
}

void NodeRegistration::finish_recovery() {
  if (trouble_)
    throw Refusal(Status::unavailable,
                  "cannot withdraw this node's repaired replicas: " + *trouble_);
  std::error_code ignored;
  fs::remove(data_folder_ / DataFolder::kRepaired, ignored);
}

}  // namespace switchyard::cluster
