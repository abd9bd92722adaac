#include "control/cluster/keys.h"

#include <fmt/core.h>
#include <algorithm>

#include "control/config/values.h"

namespace switchyard::cluster {

namespace {

constexpr Bytes kNodePrefix = "state/node/";
constexpr Bytes kLivePrefix = "state/live/";
constexpr Bytes kGroupPrefix = "state/unit/";

Json describe_nodes(NodeSet nodes) {
  Json::Array ids;
  for (const NodeId node : nodes) ids.emplace_back(node);
  return ids;
}

NodeSet read_nodes(const Field& ids) {
  NodeSet nodes;
  for (const Field& id : ids.items(kLastNode))
    nodes.add(static_cast<NodeId>(id.number(1, kLastNode)));
  return nodes;
}

std::uint32_t read_number(Bytes text, std::uint32_t most) {
  return static_cast<std::uint32_t>(or_refuse(parse_count(text, 0, most), Status::failed));
}

NodeRecord read_node(const Field& value, std::int64_t revision) {
  return {{value.at("name").text(), value.at("address").text(),
           value.at("incarnation").number(0, INT64_MAX),
           static_cast<std::uint32_t>(value.at("shards").number(1, 1024)), !value.find("version")},
          value.at("folder").text(),
          value.at("draining").flag(),
          value.find("forced") && value.at("forced").flag(),
          revision};
}

Assignment read_assignment(const Field& value, std::int64_t revision) {
  const std::optional<Field> successor = value.find("successor");
  return {revision,
          value.at("epoch").whole_number(UINT32_MAX),
          static_cast<NodeId>(value.at("leader").number(0, kLastNode)),
          value.at("incarnation").number(0, INT64_MAX),
          read_nodes(value.at("replicas")),
          read_nodes(value.at("in_sync")),
          value.at("min_in_sync").whole_number(kLastNode),
          static_cast<NodeId>(successor ? successor->number(0, kLastNode) : kNoNode)};
}

void set_member(NodeSet& nodes, NodeId node, bool is_in) {
  is_in ? nodes.add(node) : nodes.remove(node);
}

}  // namespace

void EtcdSnapshot::take(const Etcd::Entry& entry) {
  revision = std::max(revision, entry.revision);
  const Bytes key = entry.key;
  const Json json = entry.value ? Json::parse(*entry.value) : Json();
  const Field value(json, "etcd's " + entry.key);
  if (key == kHeadKey) {
    head = read_head(entry);
  } else if (key.starts_with(kGroupPrefix)) {
    const Bytes numbers = key.substr(kGroupPrefix.size());
    const ReplicaGroup group{
        read_number(numbers.substr(0, numbers.find('/')), UINT32_MAX),
        read_number(numbers.substr(numbers.find('/') + 1), ReplicaGroup::kSubscription)};
    if (entry.value) metadata.assignments[group] = read_assignment(value, entry.revision);
    if (!entry.value) metadata.assignments.erase(group);
  } else if (key.starts_with(kLivePrefix)) {
    const auto id = static_cast<NodeId>(read_number(key.substr(kLivePrefix.size()), kLastNode));
    set_member(metadata.live, id, entry.value.has_value());
    set_member(metadata.leaving, id, entry.value && value.find("leaving"));
    metadata.leases[id] = entry.value ? entry.lease : 0;
  } else if (key.starts_with(kNodePrefix)) {
    const auto id = static_cast<NodeId>(read_number(key.substr(kNodePrefix.size()), kLastNode));
    const NodeRecord record = nodes[id] =
        entry.value ? read_node(value, entry.revision) : NodeRecord();
    if (!entry.value) nodes.erase(id);
    metadata.members[id] = record.member;
    set_member(metadata.known, id, entry.value.has_value());
    set_member(metadata.draining, id, record.is_draining);
    set_member(metadata.force_drained, id, record.is_drain_forced);
  }
}

NodeId EtcdSnapshot::find(Bytes name) const {
  const auto found = std::ranges::find_if(
      nodes, [&](const auto& entry) { return entry.second.member.name == name; });
  return found != nodes.end() ? found->first : kNoNode;
}

Etcd::Entry entry_of(NodeId id, const NodeRecord& record) {
  const Member& member = record.member;
  Json::Object value{{"name", member.name},
                     {"address", member.address},
                     {"incarnation", member.incarnation},
                     {"shards", member.shards},
                     {"folder", record.folder},
                     {"draining", record.is_draining},
                     {"forced", record.is_drain_forced}};
  if (!member.is_outdated) value.push_back({"version", kKeysVersion});
  return {fmt::format("{}{}", kNodePrefix, id), Json(value).dump(), record.revision};
}

Etcd::Entry entry_of(ReplicaGroup group, const Assignment& assignment) {
  const Json value = Json::Object{{"epoch", assignment.epoch},
                                  {"leader", assignment.leader},
                                  {"incarnation", assignment.incarnation},
                                  {"replicas", describe_nodes(assignment.replicas)},
                                  {"in_sync", describe_nodes(assignment.in_sync)},
                                  {"min_in_sync", assignment.min_in_sync},
                                  {"successor", assignment.successor}};
  return {fmt::format("{}{}/{}", kGroupPrefix, group.id, group.part), value.dump(),
          assignment.version};
}

Etcd::Entry entry_of(const Head& head) {
  const Json value = Json::Object{{"number", head.number},
                                  {"snapshot", head.snapshot},
                                  {"snapshot_blob", head.snapshot_blob},
                                  {"founder", head.founder},
                                  {"founded_ids", head.founded_ids}};
  return {kHeadKey, value.dump(), head.revision};
}

Etcd::Entry live_entry_of(NodeId id, std::int64_t revision, std::int64_t lease, bool is_leaving) {
  return {fmt::format("{}{}", kLivePrefix, id), is_leaving ? R"({"leaving":true})" : "{}", revision,
          lease};
}

Head read_head(const Etcd::Entry& entry) {
  if (!entry.value) return {};
  const Json json = Json::parse(*entry.value);
  const Field value(json, "etcd's " + entry.key);
  return {value.at("number").number(0, INT64_MAX),
          value.at("snapshot").number(0, INT64_MAX),
          value.at("snapshot_blob").text(),
          value.at("founder").text(),
          value.at("founded_ids").whole_number(UINT32_MAX),
          entry.revision};
}

}  // namespace switchyard::cluster
