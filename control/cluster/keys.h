// How etcd holds a cluster, as docs/node-protocol.md gives it. Reading throws a Refusal. Any
// thread.
#pragma once

#include "control/cluster/etcd.h"
#include "dataplane/cluster/node_state.h"

namespace switchyard::cluster {

inline constexpr std::uint64_t kKeysVersion = 2;
inline constexpr const char* kClusterKey = "cluster";
inline constexpr const char* kStatePrefix = "state/";  // All that is watched.
inline constexpr const char* kHeadKey = "state/head";

struct NodeRecord {
  Member member;
  std::string folder;  // Names the data folder that has its replicas.
  bool is_draining = false;
  bool is_drain_forced = false;
  std::int64_t revision = 0;
};

// Where the rules stand.
struct Head {
  std::uint64_t number = 0;    // Of the last change.
  std::uint64_t snapshot = 0;  // The change after which the last one was taken.
  std::string snapshot_blob;
  // If a stand-alone broker's rules were the first change: its folder, and its last stream's id.
  std::string founder;
  std::uint32_t founded_ids = 0;
  std::int64_t revision = 0;
};

// All that is watched, as of one revision.
struct EtcdSnapshot {
  void take(const Etcd::Entry& entry);
  // None if there is no such node.
  NodeId find(Bytes name) const;

  ClusterMetadata metadata;
  std::map<NodeId, NodeRecord> nodes;

  Head head;
  std::int64_t revision = 0;
};

// Each has the revision that it was read at, so it serves both to compare and to write.
Etcd::Entry entry_of(NodeId id, const NodeRecord& record);
Etcd::Entry entry_of(ReplicaGroup group, const Assignment& assignment);
Etcd::Entry entry_of(const Head& head);
Etcd::Entry live_entry_of(NodeId id, std::int64_t revision, std::int64_t lease,
                          bool is_leaving = false);
Head read_head(const Etcd::Entry& entry);

inline Etcd::Swap replacing(const Etcd::Entry& entry) { return {{entry}, {entry}}; }
inline Etcd::Swap removing(const Etcd::Entry& entry) { return {{entry}, {{entry.key}}}; }

}  // namespace switchyard::cluster
