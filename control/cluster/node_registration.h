// Makes a data folder a node of the cluster, or brings it back as the one that it was. Each call
// may throw a Refusal. One thread, before the broker starts.
#pragma once

#include <filesystem>

#include "control/cluster/etcd_watcher.h"
#include "control/cluster/shared_store.h"

namespace switchyard::cluster {

// What the data folder keeps of that.
struct Identity {
  std::string cluster;
  std::string node;
  std::string folder;
  bool is_joining = false;  // It may not have a record in etcd yet.
};

class NodeRegistration {
 public:
  NodeRegistration(Etcd& etcd, EtcdWatcher& watcher, std::filesystem::path data_folder, Warn warn)
      : etcd_(etcd), watcher_(watcher), data_folder_(std::move(data_folder)),
        warn_(std::move(warn)) {}

  // Call it before any other key is read, since a later version may have changed them all.
  void check_keys_version() { cluster_id(false); }
  // Founds the cluster if etcd has none.
  Identity identify(const std::string& name, SharedStore& store);
  // Records the node, which is not live yet.
  NodeId record(const Identity& identity, const Member& member);
  // As `log::GivesUp`. It throws nothing.
  bool gives_up(NodeId self, const log::Name& name, bool is_damaged);
  // Before the node is live.
  void finish_recovery();

  // Nodes of two releases cannot work together.
  void check_none_is_outdated(const std::string& own_name);

 private:
  void upgrade_keys();
  std::string cluster_id(bool may_found);
  void write_identity(const Identity& identity) const;
  static NodeId free_id(const EtcdSnapshot& snapshot);
  void withdraw_everywhere(NodeId node);

  Etcd& etcd_;
  EtcdWatcher& watcher_;
  const std::filesystem::path data_folder_;
  const Warn warn_;
  std::optional<std::string> trouble_;  // That `gives_up` met.
};

}  // namespace switchyard::cluster
