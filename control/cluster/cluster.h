// This broker as a node of a cluster: joins it, and runs the threads that keep it there. The main
// thread sets it up and stops it. The rest is for any thread but a shard's.
#pragma once

#include "control/cluster/acceptor.h"
#include "control/cluster/assignment_writer.h"
#include "control/cluster/etcd_checks.h"
#include "control/cluster/node_membership.h"
#include "control/cluster/node_registration.h"
#include "control/cluster/stream_rpc.h"
#include "dataplane/api/broker.h"

namespace switchyard::cluster {

class Cluster {
 public:
  struct Options {
    ClusterSettings settings;
    std::filesystem::path data_folder;
    std::size_t shards = 1;
    Warn warn;
    std::function<bool()> is_interrupted;  // It ends the wait for etcd.
  };

  // What the rest of the control plane does for it.
  struct Hooks {
    Acceptor::Answer answer_request;       // Of the REST API, which another node has passed on.
    std::function<void(bool)> note_links;  // Whether this node is the one to run them.
  };

  // Waits half a minute for etcd. `mirror` then holds the cluster's rules.
  static Result<std::unique_ptr<Cluster>> join(Options options, Store& mirror);
  ~Cluster();

  // The steps of a start, in order. The second comes once the broker has recovered its log.
  Affiliation affiliation();
  Result<> start(Broker& broker, StreamRegistry& streams, StreamRegistry::Shards shards,
                 Hooks hooks);
  // The last waits a moment for the sessions to be replicated, so that a node which says that it is
  // ready can stand in for another.
  void await_copies();
  // And of a stop, before and after the broker's.
  void leave();
  void stop();

  SharedStore& store() { return store_; }
  NodeMembership& membership() { return membership_; }
  const PeerConnector& connector() const { return connector_; }
  std::shared_ptr<const EtcdSnapshot> snapshot() const { return watcher_.snapshot(); }
  NodeId self() const { return credentials_.self; }
  const std::string& id() const { return credentials_.cluster; }
  const std::string& name() const { return options_.settings.node; }
  const std::string& address() const { return address_; }
  NodeSet others() const { return snapshot()->metadata.live - NodeSet::of(self()); }
  bool reaches_etcd() const { return node_state_->reaches_etcd.load(); }
  // Whether some node has yet to be started with this release.
  bool awaits_upgrades() const {
    return std::ranges::any_of(snapshot()->nodes,
                               [](const auto& each) { return each.second.member.is_outdated; });
  }
  // Adds what is wrong with etcd to the answer of /healthz, whose first member is its status.
  void describe_health(Json::Object& health) const;
  std::uint64_t refused_connections() const { return acceptor_->refused(); }

  // As `SharedStore::change`, but it returns once every node that can be reached has it in force.
  void change(const std::function<void()>& edit);
  // This node's own counts, for `PeerConnector::call`.
  Json describe_self() const;
  // Whether a node has the sessions of the id's partition loaded. It throws a Refusal if that node
  // does not answer.
  bool serves_partition_of(NodeId node, const std::string& client_id) const;

 private:
  Cluster(Options options, Store& mirror);

  void register_node();
  void wait_while(const std::function<bool(const ClusterMetadata&)>& must_wait, Duration patience);
  Json answer(const Field& request);
  Duration follow_rules();
  void serve_shard_requests(const std::stop_token& stop);

  const Options options_;
  Etcd etcd_{options_.settings};
  EtcdWatcher watcher_{etcd_};
  EtcdMonitor monitor_{etcd_};
  SharedStore store_;
  NodeRegistration registration_{etcd_, watcher_, options_.data_folder, options_.warn};
  NodeMembership membership_{etcd_, watcher_};
  Descriptor stop_event_;
  Credentials credentials_;
  std::string address_;
  PeerConnector connector_{credentials_, watcher_, options_.warn};
  std::optional<Acceptor> acceptor_;
  std::unique_ptr<NodeState> node_state_;
  std::optional<Lease> lease_;
  std::optional<AssignmentWriter> assignment_writer_;
  Broker* broker_ = nullptr;
  Hooks hooks_;
  std::optional<StreamRpc> stream_rpc_;
  bool reached_etcd_ = true;  // When `follow_rules` last looked.
  Worker follower_;
  std::jthread request_reader_;
};

}  // namespace switchyard::cluster
