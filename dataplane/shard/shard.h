// One shard: its modules, wired together, and the order of a turn. No module knows this class. A
// shard does no I/O and reads no time except through the transport, disk and clock that it is
// given. Its own thread only.
#pragma once

#include <memory>

#include "dataplane/admin/module.h"
#include "dataplane/backlog/module.h"
#include "dataplane/connections/module.h"
#include "dataplane/delivery/module.h"
#include "dataplane/io/disk.h"
#include "dataplane/persistence/module.h"
#include "dataplane/protocols/mqtt/module.h"
#include "dataplane/retained/module.h"
#include "dataplane/routing/module.h"
#include "dataplane/shard/shutdown.h"
#include "dataplane/streaming/module.h"
#include "dataplane/validation/module.h"
#include "dataplane/view_engine/module.h"

namespace switchyard {

class LinkLog;

class Shard {
 public:
  // Destroy it only after every shard and the control plane have stopped.
  Shard(Fabric& fabric, ShardIndex index, io::Transport& its_transport, io::Disk& disk,
        const Clock& clock, durable::RecoveredShard recovered);
  Shard(const Shard&) = delete;
  Shard& operator=(const Shard&) = delete;
  ~Shard();

  // One turn. Returns how much work it found; only after a turn without any may the shard sleep.
  std::size_t run_once(Duration wait = {});
  // Arms the doorbell, and returns how long the next turn may wait.
  Duration prepare_to_sleep();

  // Each may use only those above it.
  io::Transport& transport;
  Runtime runtime;
  PersistenceModule persistence;
  ValidationModule validating;
  RoutingModule routing;
  ConnectionModule network;
  BacklogModule backlog;
  RetainedModule retaining;
  DeliveryModule delivery;
  StreamingModule streaming;
  ViewModule view_engine;
  MqttModule mqtt_protocol;
  AdminModule admin;

 private:
  struct ClusterModules;

  const std::unique_ptr<ClusterModules> cluster_;  // Null in a broker that stands alone.
  const std::unique_ptr<LinkLog> link_log_;
  Shutdown shutdown_;
};

}  // namespace switchyard
