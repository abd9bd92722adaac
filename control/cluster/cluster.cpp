#include "control/cluster/cluster.h"

#include <sys/eventfd.h>

#include "control/common/encodings.h"
#include "control/rules/passwords.h"
#include "dataplane/api/mqtt_admin.h"

#include <algorithm>

namespace switchyard::cluster {

namespace {

using namespace std::chrono_literals;

constexpr Duration kWaitForEtcd = 30s;
constexpr Duration kWaitForCopies = 3s;
constexpr Duration kWaitForSuccessors = 5s;

// Whether a group would stop without the node, and need not once another has caught up or taken it.
bool is_still_needed(const ClusterMetadata& metadata, NodeId node) {
  const NodeSet staying = metadata.live - metadata.leaving;
  return std::ranges::any_of(metadata.assignments, [&](const auto& entry) {
    const auto& [group, assignment] = entry;
    const NodeSet able =
        group.is_internal() ? staying - metadata.draining : assignment.replicas & staying;
    return assignment.in_sync.contains(node) && !able.empty() &&
           (metadata.leader_of(assignment) == node ||
            (assignment.in_sync & staying).size() < std::min(assignment.min_in_sync, able.size()));
  });
}

// Whether the sessions have yet to get all the copies that the live nodes can give them.
bool sessions_lack_copies(const ClusterMetadata& metadata) {
  const std::uint32_t possible =
      placement::replicas_among(0, (metadata.live - metadata.draining).size());
  for (std::uint32_t partition = 0; partition < metadata.session_partitions; ++partition) {
    const Assignment* const assignment = metadata.find(ReplicaGroup::of_sessions(partition));
    if (assignment == nullptr ||
        (assignment->in_sync.size() < possible && (assignment->replicas - metadata.live).empty()) ||
        !((assignment->replicas & metadata.live) - assignment->in_sync).empty())
      return true;
  }
  return false;
}

}  // namespace

Cluster::Cluster(Options options, Store& mirror)
    : options_(std::move(options)), store_(etcd_, mirror), stop_event_(eventfd(0, EFD_CLOEXEC)) {}

Cluster::~Cluster() { stop(); }

Result<std::unique_ptr<Cluster>> Cluster::join(Options options, Store& mirror) {
  const ClusterSettings settings = options.settings;
  Result<NodeContexts> contexts = load_contexts(settings);
  if (!contexts) return contexts.error();
  Result<io::ListeningSocket> socket =
      io::listen_on(settings.listen.host.empty() ? settings.advertise : settings.listen);
  if (!socket) return socket.error();

  std::unique_ptr<Cluster> cluster(new Cluster(std::move(options), mirror));
  cluster->credentials_ = {.incarnation = load<std::uint64_t>(random_bytes(8).data()) >> 12,
                           .contexts = *contexts,
                           .stop = cluster->stop_event_.get()};
  cluster->address_ =
      io::Endpoint{settings.advertise.host,
                   settings.advertise.port != 0 ? settings.advertise.port : socket->bound.port}
          .text();
  cluster->acceptor_.emplace(std::move(*socket), cluster->credentials_, cluster->watcher_,
                             cluster->options_.warn);
  std::string last_cause;
  for (const Instant end = SteadyClock().now() + kWaitForEtcd;;
       std::this_thread::sleep_for(200ms)) {
    try {
      cluster->register_node();
      return cluster;
    } catch (const Refusal& refusal) {
      if (refusal.status != Status::unavailable || SteadyClock().now() > end ||
          cluster->options_.is_interrupted())
        return Error{std::string("cannot join the cluster: ") + refusal.what()};
      if (std::exchange(last_cause, refusal.what()) != refusal.what())
        cluster->options_.warn("waiting to join the cluster: " + last_cause);
    }
  }
}

// The node is recorded before its rules are the cluster's, so that its streams are placed on it.
void Cluster::register_node() {
  registration_.check_keys_version();
  watcher_.look();
  registration_.check_none_is_outdated(name());
  connector_.check_credentials(address_);
  const Identity identity = registration_.identify(name(), store_);
  credentials_.cluster = identity.cluster;
  credentials_.self = registration_.record(identity, {name(), address_, credentials_.incarnation,
                                                      static_cast<std::uint32_t>(options_.shards)});
  store_.open(identity.folder);
  watcher_.look();
  node_state_ = std::make_unique<NodeState>(self(), credentials_.incarnation);
  lease_.emplace(etcd_, watcher_, *node_state_);
  assignment_writer_.emplace(etcd_, watcher_, *lease_, self());
}

// The shards begin with no assignments, since recovery may yet withdraw some of their replicas.
Affiliation Cluster::affiliation() {
  const auto metadata = std::make_shared<ClusterMetadata>(snapshot()->metadata);
  metadata->assignments.clear();
  return {node_state_.get(), metadata, [this](const log::Name& log, bool is_damaged) {
            return registration_.gives_up(self(), log, is_damaged);
          }};
}

Result<> Cluster::start(Broker& broker, StreamRegistry& streams, StreamRegistry::Shards shards,
                        Hooks hooks) {
  broker_ = &broker;
  hooks_ = std::move(hooks);
  const NodeAdmin admin = broker.node_admin();
  StreamRpc& calls = stream_rpc_.emplace(connector_, watcher_, store_, streams, admin, self());
  shards.fence = std::bind_front(&StreamRpc::fence, &calls);
  shards.offsets_at = std::bind_front(&StreamRpc::offsets_at, &calls);
  shards.has_fresh_gauges = false;
  shards.count_nodes = [this] { return placement::population_of(snapshot()->metadata); };
  shards.on_change = std::bind_front(&AssignmentWriter::place_new, &*assignment_writer_);
  streams.attach(std::move(shards));

  const auto on_change = [this](const std::shared_ptr<const EtcdSnapshot>& snapshot) {
    static_cast<void>(broker_->node_admin().install(metadata_of(snapshot)));
  };
  hooks_.note_links(false);
  try {
    registration_.finish_recovery();
    lease_->acquire();
    on_change(watcher_.look());
  } catch (const Refusal& refusal) {
    return Error{std::string("cannot join the cluster: ") + refusal.what()};
  }
  const Warn& warn = options_.warn;
  for (const auto& [id, record] : snapshot()->nodes) {
    if (record.member.is_outdated)
      warn("no client is served until node " + in_quotes(record.member.name) +
           " has brought its sessions: start it with this release, or remove it");
  }
  watcher_.start(warn, on_change, [this] {
    follower_.nudge();
    assignment_writer_->nudge();
  });
  lease_->start(warn);
  monitor_.start(warn);
  assignment_writer_->start(warn, [&streams] { return streams.directory(); });
  follower_.start("rules", warn, [this] { return follow_rules(); });
  connector_.start(admin);
  acceptor_->start(admin, [this](const Field& request) { return answer(request); });
  request_reader_ =
      std::jthread([this](const std::stop_token& stop) { serve_shard_requests(stop); });
  return {};
}

// It keeps its lease, so that its clients are served as ever until the broker has closed them.
void Cluster::leave() {
  if (lease_ && lease_->announce_leaving())
    wait_while(
        [this](const ClusterMetadata& metadata) { return is_still_needed(metadata, self()); },
        kWaitForSuccessors);
  follower_.stop();
}

void Cluster::await_copies() { wait_while(sessions_lack_copies, kWaitForCopies); }

void Cluster::wait_while(const std::function<bool(const ClusterMetadata&)>& must_wait,
                         Duration patience) {
  const Instant end = SteadyClock().now() + patience;
  for (auto present = snapshot(); must_wait(present->metadata) && SteadyClock().now() < end;
       present = snapshot())
    watcher_.await(present->revision + 1, 100ms);
}

void Cluster::stop() {
  if (lease_) lease_->give_up();
  follower_.stop();
  eventfd_write(stop_event_.get(), 1);
  watcher_.stop();
  request_reader_ = {};
  monitor_.stop();
  if (assignment_writer_) assignment_writer_->stop();
  connector_.stop();
  if (acceptor_) acceptor_->stop();
}

void Cluster::serve_shard_requests(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "node-requests");
  const std::stop_callback wake(stop, [this] { node_state_->doorbell.ring(); });
  for (node_state_->doorbell.arm(); !stop.stop_requested(); node_state_->doorbell.arm()) {
    std::vector<ShardRequest> requests;
    node_state_->requests.take_all(requests);
    for (const auto& request : requests) {
      if (const auto* const dial = std::get_if<DialRequest>(&request)) connector_.add(*dial);
      if (const auto* const proposal = std::get_if<Proposal>(&request))
        assignment_writer_->propose(*proposal);
    }
    if (requests.empty()) node_state_->doorbell.wait(1s);
  }
}

Duration Cluster::follow_rules() {
  if (const bool reaches = reaches_etcd(); std::exchange(reached_etcd_, reaches) != reaches)
    monitor_.nudge();
  stream_rpc_->end_overdue_fence();
  const std::shared_ptr<const EtcdSnapshot> present = snapshot();
  const std::uint64_t before = store_.applied();
  store_.catch_up(present->head);
  if (store_.applied() != before) {
    stream_rpc_->end_overdue_fence();
    assignment_writer_->nudge();
  }
  // A host that lacked a link's definition would drop its spool, so the rules come first.
  hooks_.note_links(host_of_links(present->metadata) == self());
  if (present->metadata.live.first() == self()) store_.take_snapshot_if_due();
  return 250ms;
}

void Cluster::change(const std::function<void()>& edit) {
  std::int64_t revision = 0;
  try {
    revision = store_.change(edit);
  } catch (const Refusal& refusal) {
    if (refusal.status == Status::unavailable) monitor_.nudge();
    throw;
  }
  if (revision == 0) return;
  watcher_.await(revision, 1s);
  connector_.call_each(others(), Json::Object{{"do", "catch_up"}, {"revision", revision}}, 30s);
}

// It stays a 200. Every node would fail at once, though each still serves its clients, and one that
// was restarted for it could not start again.
void Cluster::describe_health(Json::Object& health) const {
  Json::Array items;
  for (const EtcdTrouble* const trouble : monitor_.troubles()) {
    items.emplace_back(Json::Object{
        {"cause", trouble->cause}, {"fact", trouble->fact}, {"advice", trouble->advice}});
    if (trouble->is_fault && Field(health[0].value).text() == "ok") health[0].value = "degraded";
  }
  if (!items.empty()) health.push_back({"etcd", std::move(items)});
}

Json Cluster::describe_self() const {
  return Json::Object{{"clients", broker_->total(Stat::clients_connected)},
                      {"sessions", broker_->total(Stat::sessions)}};
}

bool Cluster::serves_partition_of(NodeId node, const std::string& client_id) const {
  if (node != self()) {
    const Json answer = connector().call(
        node, Json::Object{{"do", "serves"}, {"client_id", to_hex(client_id)}}, 10s);
    return Field(answer).at("serves").flag();
  }
  Result<bool> serves = broker_->mqtt_admin().serves_partition_of(client_id);
  return serves && *serves;
}

Json Cluster::answer(const Field& request) {
  const std::string& action = request.at("do").text();
  if (action == "request") return hooks_.answer_request(request);
  if (action == "describe") return describe_self();
  if (action == "serves")
    return Json::Object{
        {"serves",
         serves_partition_of(self(), from_hex(request.at("client_id").text()).value_or(""))}};
  if (action == "fence") return stream_rpc_->answer_fence(request);
  if (action == "offsets") return stream_rpc_->answer_offsets(request);
  if (action != "catch_up") throw Refusal(Status::invalid, "this node does not know that call");
  if (!reaches_etcd() ||
      !watcher_.await(static_cast<std::int64_t>(request.at("revision").number(0, INT64_MAX)), 2s))
    throw Refusal(Status::unavailable, "this node cannot reach etcd");
  store_.catch_up(snapshot()->head);
  return Json::Object{};
}

}  // namespace switchyard::cluster
