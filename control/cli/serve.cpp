#include "control/cli/serve.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <thread>

#include "control/config/cpu_plan.h"
#include "control/rest/admin_server.h"
#include "control/routes/route_writer.h"
#include "control/store/data_folder.h"
#include "dataplane/api/host.h"

namespace switchyard {
namespace {

// Blocked before any thread starts, so that only `sigwait` ever takes them.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

void write_notices(NoticeFeed& feed, spdlog::logger& log) {
  pthread_setname_np(pthread_self(), "log");
  for (bool last = false; !last; feed.wait(std::chrono::hours(1))) {
    last = feed.is_interrupted();
    feed.drain([&](Bytes line) { log.warn("{}", line); });
  }
}

void announce(spdlog::logger& log, Broker& broker, const AdminServer& admin, const CpuPlan& plan) {
  if (!broker.fallback_reason().empty()) log.warn("using epoll: {}", broker.fallback_reason());
  log.info("switchyard {} on {}, with {} shard{} on CPU {}", broker.version(),
           broker.backend_name(), broker.shards(), broker.shards() == 1 ? "" : "s",
           fmt::join(plan.shards, ","));
  if (Bypass* const bypass = broker.bypass()) {
    log.info("DPDK port {}", bypass->port().description());
    if (!bypass->port().is_up()) log.warn("the DPDK port's link is not up yet");
  }
  log.info("admin on http://{}", admin.bound().text());
  for (const Broker::Listener& listener : broker.listeners()) {
    log.info("{} on {}", listener.description, listener.bound.text());
    if (listener.anonymous == Anonymous::never) {
      log.warn("{} is not loopback, and will refuse every client without --allow-anonymous",
               listener.bound.text());
    }
  }
  log.info("ready");
}

}  // namespace

Result<> serve(ServeOptions options, const std::function<Result<ServeOptions>()>& reread) {
  const sigset_t signals = block_signals();
  spdlog::logger log("switchyard", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  log.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);

  Result<CpuPlan> plan = plan_cpus(allowed_cpus(), options.cpus, options.shards);
  if (!plan) return plan.error();
  if (Result<> pinned = pin_thread(plan->control); !pinned) return pinned;
  options.broker.shard_cpus = plan->shards;
  Result<DataFolder> folder = DataFolder::open(options.data_folder);
  if (!folder) return folder.error();
  Result<std::unique_ptr<AdminServer>> listening = AdminServer::listen(options.admin);
  if (!listening) return listening.error();
  Result<std::unique_ptr<Broker>> started = Broker::start(options.broker);
  if (!started) return started.error();
  AdminServer& admin = **listening;
  Broker& broker = **started;

  std::jthread route_writer([&] {
    pthread_setname_np(pthread_self(), "route-writer");
    prefer_prompt_wakeups();
    RouteWriter(broker.route_feed()).run();
  });
  admin.serve(broker, folder->admin_token());
  announce(log, broker, admin, *plan);
  std::jthread notice_writer([&] { write_notices(broker.notice_feed(), log); });

  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;) {
    Result<ServeOptions> fresh = reread();
    const Result<> reloaded = fresh ? broker.reload(fresh->broker) : fresh.error();
    if (reloaded) {
      log.info("SIGHUP: reloaded");
    } else {
      log.error("SIGHUP: the old settings stay: {}", reloaded.error().message);
    }
  }
  log.info("stopping");
  broker.stop();
  admin.stop();
  broker.route_feed().interrupt();
  broker.notice_feed().interrupt();
  return {};
}

}  // namespace switchyard
