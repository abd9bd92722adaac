#include "control/links/service.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "control/links/connection/socket_connection.h"
#include "control/links/runner.h"

namespace switchyard::links {
namespace {

constexpr Duration kReportLife = std::chrono::milliseconds(10);
constexpr Duration kLongestPut = std::chrono::seconds(10);
constexpr Duration kFarEndTimeout = std::chrono::seconds(2);

class SystemEnvironment final : public Environment {
 public:
  explicit SystemEnvironment(const LinkGateway& gateway) : gateway_(gateway) {}

  Instant now() const override { return SteadyClock().now(); }
  WallTime wall() const override { return wall_time_now(); }
  std::uint64_t random() override { return random_id(); }

  std::unique_ptr<LinkConnection> dial(const Link& link, std::size_t attempt) override {
    return std::make_unique<SocketConnection>(link.endpoint, link.tls, attempt);
  }
  std::unique_ptr<LinkConnection> connect_local(Bytes client_id, std::string connect) override {
    Result<Descriptor> socket = gateway_.connect_own(client_id, std::move(connect));
    if (!socket) throw LinkFailure(socket.error().message);
    return std::make_unique<SocketConnection>(std::move(*socket));
  }

 private:
  LinkGateway gateway_;
};

}  // namespace

LinkService::LinkService(LinkRegistry& registry, LinkGateway gateway, LinkOptions options)
    : registry_(registry), environment_(std::make_unique<SystemEnvironment>(gateway)),
      context_(
          std::make_unique<LinkContext>(LinkContext{std::move(options), gateway, *environment_})) {}

LinkService::~LinkService() { stop(); }

Result<> LinkService::start() {
  commands_.snapshot = registry_.snapshot();
  try {
    runner_ = std::make_unique<LinkRunner>(*context_, commands_.snapshot);
  } catch (const std::runtime_error& failure) {
    return Error{failure.what()};
  }
  is_running_ = true;
  context_->gateway.set_open(true);
  thread_ = std::thread([this] { run(); });
  registry_.install_with([this](std::shared_ptr<const LinkSnapshot> snapshot) {
    submit([&](Commands& commands) { commands.snapshot = std::move(snapshot); });
  });
  return {};
}

void LinkService::stop() {
  if (!thread_.joinable()) return;
  registry_.install_with({});
  submit([](Commands& commands) { commands.must_stop = true; });
  thread_.join();
}

std::shared_ptr<const LinkService::Reports> LinkService::reports() const {
  const std::lock_guard lock(mutex_);
  return reports_;
}

bool LinkService::forget(const std::string& name) {
  const std::shared_ptr<const Reports> known = reports();
  const auto found = known->find(name);
  if (found == known->end() || !found->second.is_accepted) return false;
  submit([&](Commands& commands) { commands.forgotten.push_back(name); });
  // A link that is listed again has dialled in since, and is up.
  const std::shared_ptr<const Reports> after = reports();
  if (after->contains(name) && !after->at(name).is_up)
    throw Refusal(Status::unavailable, "the links cannot write their log");
  return true;
}

void LinkService::await_in_force(const std::string& name) {
  const Instant began = SteadyClock().now();
  std::unique_lock lock(mutex_);
  // A link that is not in the reports is on standby, or has been deleted.
  const auto await = [&](bool LinkReport::*fact, Duration longest) {
    const auto holds = [&] {
      const auto found = reports_->find(name);
      return found == reports_->end() || found->second.*fact || !commands_.snapshot->is_active;
    };
    progress_.wait_until(lock, began + longest, [&] { return holds() || !is_running_; });
    return holds();
  };
  ++awaiting_;
  const bool is_in_force = await(&LinkReport::is_in_force, kLongestPut);
  if (is_in_force) await(&LinkReport::has_answered, kFarEndTimeout);
  --awaiting_;
  if (is_in_force) return;
  const auto local = reports_->find(LinkReport::kLocalName);
  const std::string& cause = (local != reports_->end() ? local->second : reports_->at(name)).error;
  throw Refusal(Status::unavailable,
                "saved, but not yet in force: " + (cause.empty() ? "the broker is busy" : cause));
}

LinkService::Pause::Pause(LinkService& service) : service_(service) {
  service.submit([](Commands& commands) { commands.is_paused = true; });
}

LinkService::Pause::~Pause() {
  service_.submit([](Commands& commands) { commands.is_paused = false; });
}

void LinkService::submit(const std::function<void(Commands&)>& change) {
  std::unique_lock lock(mutex_);
  change(commands_);
  const std::uint64_t number = ++commands_.number;
  context_->gateway.wake();
  progress_.notify_all();
  progress_.wait(lock, [&] { return applied_ >= number || !is_running_; });
}

void LinkService::run() {
  pthread_setname_np(pthread_self(), "links");
  Commands commands;
  for (Instant reported; !runner_->has_stopped();) {
    bool is_awaited = false;
    {
      std::unique_lock lock(mutex_);
      if (commands.is_paused)
        progress_.wait(lock, [&] { return !commands_.is_paused || commands_.must_stop; });
      is_awaited = awaiting_ != 0;
      commands = commands_;
      commands_.forgotten.clear();
    }
    runner_->configure(commands.snapshot);
    for (const std::string& name : commands.forgotten) runner_->forget(name);
    if (commands.must_stop) runner_->stop();
    const bool is_paused = commands.is_paused && !commands.must_stop;
    Duration rest = is_paused ? Duration() : runner_->run_once();
    const Instant now = SteadyClock().now();
    const std::uint64_t applied =
        is_paused || runner_->has_forgotten() ? commands.number : applied_;
    if (applied != applied_ || is_awaited || now - reported >= kReportLife) {
      publish_reports(applied);
      reported = now;
    } else {
      rest = std::min(rest, kReportLife);
    }
    if (!runner_->has_stopped()) sleep(rest, commands.number);
  }
  runner_.reset();
  const std::lock_guard lock(mutex_);
  is_running_ = false;
  progress_.notify_all();
}

void LinkService::publish_reports(std::uint64_t applied) {
  Reports all;
  for (LinkReport& report : runner_->reports()) all[report.name] = report;
  const std::lock_guard lock(mutex_);
  reports_ = std::make_shared<const Reports>(std::move(all));
  applied_ = applied;
  progress_.notify_all();
}

void LinkService::sleep(Duration longest, std::uint64_t applied) {
  Doorbell& doorbell = context_->gateway.doorbell();
  std::vector<pollfd> entries = {{doorbell.descriptor(), POLLIN, 0}};
  runner_->add_poll_entries(entries);
  doorbell.arm();
  bool has_work = runner_->has_news();
  {
    const std::lock_guard lock(mutex_);
    has_work |= commands_.number != applied;
  }
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(longest).count();
  if (!has_work) poll(entries.data(), entries.size(), static_cast<int>(milliseconds));
  doorbell.disarm();
  if (eventfd_t rings = 0; entries[0].revents != 0) eventfd_read(doorbell.descriptor(), &rings);
}

}  // namespace switchyard::links
