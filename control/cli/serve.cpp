#include "control/cli/serve.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

#include <csignal>

#include "control/cli/rule_source.h"
#include "control/config/cpu_plan.h"
#include "control/links/service.h"
#include "control/net/http_server.h"
#include "control/rest/api.h"
#include "control/storage/backups.h"
#include "control/store/data_folder.h"

#include "dataplane/api/platform.h"

namespace switchyard {
namespace {

constexpr std::size_t kMostPasswordWorkers = 8;

// Blocked before any thread starts, so that only `sigwait` ever takes them.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes then acts like a full disk.
  return signals;
}

// In a cluster that takes the other nodes too, so it also makes this one live.
Result<> attach_streams(Registries& rules, Broker& broker, cluster::Cluster* cluster, Api& api) {
  const StreamAdmin admin = broker.stream_admin();
  StreamRegistry::Shards shards{std::bind_front(&StreamAdmin::install, admin),
                                std::bind_front(&StreamAdmin::fence, admin),
                                std::bind_front(&StreamAdmin::offsets_at, admin)};
  if (cluster != nullptr) {
    return cluster->start(broker, rules.streams, std::move(shards),
                          {std::bind_front(&Api::answer_node, &api),
                           std::bind_front(&links::LinkRegistry::set_active, &rules.links)});
  }
  shards.count_nodes = [] { return 1; };
  rules.streams.attach(std::move(shards));
  return {};
}

// All of the fresh settings take effect, or none.
Result<> reload(Result<ServeOptions> fresh, Broker& broker, net::HttpServer& admin) {
  if (!fresh) return fresh.error();
  Result<net::ServerCertificate> certificate =
      net::load_admin_certificate(fresh->admin_certificate, fresh->admin_key);
  if (!certificate) return certificate.error();
  if ((*certificate != nullptr) != admin.speaks_tls())
    return Error{"turning TLS on or off on the admin port needs a restart"};
  if (Result<> reloaded = broker.reload(fresh->broker); !reloaded) return reloaded;
  admin.set_certificate(*certificate);
  return {};
}

void announce(spdlog::logger& log, Broker& broker, const net::HttpServer& admin,
              const CpuPlan& plan, bool has_users) {
  if (!broker.fallback_reason().empty()) log.warn("using epoll: {}", broker.fallback_reason());
  log.info("switchyard {} on {}, with {} shard{} on CPU {}", broker.version(),
           broker.backend_name(), broker.shards(), broker.shards() == 1 ? "" : "s",
           fmt::join(plan.shards, ","));
  if (const std::optional<Broker::DpdkStatus> dpdk = broker.dpdk_status()) {
    log.info("DPDK port {}", dpdk->port);
    if (!dpdk->is_up) log.warn("the DPDK port's link is not up yet");
  }
  log.info("admin on {}://{}", admin.speaks_tls() ? "https" : "http", admin.bound().text());
  if (!admin.speaks_tls() && !admin.is_loopback())
    log.warn("the admin port has no TLS, so tokens and passwords cross the network in the clear");
  for (const Broker::Listener& listener : broker.listeners()) {
    log.info("{} on {}", listener.description, listener.bound.text());
    if (listener.anonymous == Anonymous::never && !has_users) {
      log.warn("{} has nobody to admit by password yet: create a user, or pass --allow-anonymous",
               listener.bound.text());
    }
  }
  log.info("ready");
  sd_notify(0, "READY=1");
}

}  // namespace

Result<> serve(ServeOptions options, const std::function<Result<ServeOptions>()>& reread) {
  const sigset_t signals = block_signals();
  spdlog::logger log("switchyard", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  log.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  if (options.is_quiet) log.set_level(spdlog::level::warn);

  Result<CpuPlan> plan = plan_cpus(allowed_cpus(), options.cpus, options.shards);
  if (!plan) return plan.error();
  if (Result<> pinned = pin_thread(plan->control); !pinned) return pinned;
  options.broker.shard_cpus = plan->shards;
  Result<DataFolder> folder = DataFolder::open(options.data_folder);
  if (!folder) return folder.error();
  Result<net::ServerCertificate> certificate =
      net::load_admin_certificate(options.admin_certificate, options.admin_key);
  if (!certificate) return certificate.error();
  Result<io::ListeningSocket> socket = io::listen_on(options.admin);
  if (!socket) return Error{socket.error().message + " (the admin port: see --admin)"};
  net::HttpServer admin(std::move(*socket), *certificate, 2 * most_queued_requests());

  const auto warn = [&](const std::string& line) { log.warn("{}", line); };
  Result<RuleSource> source = RuleSource::open(options, plan->shards.size(), warn);
  if (!source) return source.error();
  cluster::Cluster* const cluster = source->cluster.get();
  Registries rules(source->store(), plan->shards.size(), folder->admin_token());
  if (Result<> loaded = source->load(rules, options.initial_rules); !loaded) return loaded;
  if (!options.initial_rules.empty() && !rules.took_initial_rules) {
    log.info("{} is not read, since the data folder has rules already: see `switchyard apply`",
             options.initial_rules.string());
  }
  if (cluster != nullptr) options.broker.affiliation = cluster->affiliation();
  options.broker.acl_snapshot = rules.access.snapshot()->acl_snapshot;
  options.broker.directory = rules.streams.directory();
  options.broker.views = rules.views.directory();
  options.broker.events = rules.events.directory();

  options.broker.log_folder = options.data_folder / DataFolder::kLog;
  Result<std::unique_ptr<Broker>> started = Broker::start(options.broker);
  if (!started) return started.error();
  Broker& broker = **started;

  LoginChecker logins(std::min(plan->control.size(), kMostPasswordWorkers),
                      broker.most_unanswered_logins(),
                      std::bind_front(&Broker::answer_login, &broker));
  std::jthread login_reader([&](const std::stop_token& stop) {
    broker.read_logins(stop, std::bind_front(&LoginChecker::submit, &logins));
  });
  rules.access.install_with(std::bind_front(&MqttAdmin::install, broker.mqtt_admin()));
  rules.views.install_with(std::bind_front(&ViewAdmin::install, broker.view_admin()));
  rules.events.install_with(std::bind_front(&CatalogAdmin::install, broker.catalog_admin()));
  links::LinkService links(rules.links, broker.link_gateway(),
                           {.data_folder = options.data_folder,
                            .acl_snapshot = [&] { return rules.access.snapshot()->acl_snapshot; },
                            .inform = [&](const std::string& line) { log.info("{}", line); },
                            .warn = warn,
                            .site = cluster != nullptr ? cluster->id() : "",
                            .node = options.cluster.node});
  storage::Backups backups(options.data_folder, broker, rules.streams, links);
  Api api({{broker, rules.access, rules.streams, rules.views, rules.events, links, logins, cluster},
           source->store(),
           rules.tokens,
           backups,
           options.broker.fsync});
  for (const std::string& remark : broker.recovery_remarks()) log.warn("{}", remark);
  Result<> serving = attach_streams(rules, broker, cluster, api);
  // An operator must be able to remove a node that will never bring its sessions.
  const bool answers_early = serving && cluster != nullptr && cluster->awaits_upgrades();
  if (answers_early) admin.serve(api.http_handlers());
  if (serving)
    serving = broker.await_serving([&] { return cluster != nullptr && is_told_to_stop(); });
  if (serving && cluster != nullptr) cluster->await_copies();
  if (serving) serving = links.start();
  if (serving) {
    if (!answers_early) admin.serve(api.http_handlers());
    if (cluster != nullptr) log.info("node {} on {}", cluster->name(), cluster->address());
    announce(log, broker, admin, *plan,
             options.companion || options.broker.acl_snapshot->users.size() != 0);
  }
  if (options.is_quiet) log.set_level(spdlog::level::err);
  std::jthread notice_writer([&](const std::stop_token& stop) {
    broker.read_notices(stop, [&](Bytes line) { log.warn("{}", line); });
  });
  Result<std::jthread> companion;
  if (serving && options.companion) {
    companion =
        options.companion({broker.listeners().front().bound, admin.bound(), folder->admin_token()});
    if (!companion) serving = companion.error();
  }

  for (int signal = 0; serving && sigwait(&signals, &signal) == 0 && signal == SIGHUP && reread;) {
    if (const Result<> reloaded = reload(reread(), broker, admin)) {
      log.info("SIGHUP: reloaded");
    } else {
      log.error("SIGHUP: the old settings stay: {}", reloaded.error().message);
    }
  }
  log.info("stopping");
  sd_notify(0, "STOPPING=1");
  companion = std::jthread();
  if (cluster != nullptr) cluster->leave();
  rules.close();
  links.stop();
  broker.stop();
  if (cluster != nullptr) cluster->stop();
  admin.stop();
  return serving;
}

}  // namespace switchyard
