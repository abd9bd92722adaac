#include "control/links/service.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "control/links/connection/socket_connection.h"
#include "control/links/endpoint_loop.h"

namespace switchyard::links {
namespace {

constexpr Duration kRetryDelay = std::chrono::seconds(1);
constexpr Duration kReportLife = std::chrono::milliseconds(10);
constexpr Duration kLongestPut = std::chrono::seconds(10);
constexpr Duration kFarEndTimeout = std::chrono::seconds(2);

class SystemEnvironment final : public Environment {
 public:
  explicit SystemEnvironment(const LinkGateway& gateway) : gateway_(gateway) {}

  Instant now() const override { return SteadyClock().now(); }
  WallTime wall() const override { return wall_time_now(); }
  std::uint64_t random() override { return random_id(); }
  bool syncs() const override { return true; }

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
  const std::filesystem::path file = context_->options.data_folder / SpoolDb::kFile;
  try {
    if (std::filesystem::exists(context_->options.data_folder / SpoolDb::kRepairedFile))
      return Error{"the repair of " + file.string() +
                   " was interrupted: run `storage repair` again"};
    has_file_ = std::filesystem::exists(file);
    // A newer format stops the start. A full disk must not, so nothing is written yet.
    if (has_file_) SpoolDb(file, SpoolDb::Access::untouched).commit();
  } catch (const std::runtime_error& failure) {
    return Error{failure.what()};
  }
  commands_.snapshot = registry_.snapshot();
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
    throw Refusal(Status::unavailable, "the links cannot write their file");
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

LinkService::Pin::Pin(LinkService& service) : service_(service) {
  service.submit([&](Commands& commands) {
    commands.is_pinned = commands.is_paused = true;
    service.pin_failure_ = "the broker is stopping";
  });
  std::unique_lock lock(service.mutex_);
  const std::string failure = service.pin_failure_;
  lock.unlock();
  if (!failure.empty()) {
    release();
    throw std::runtime_error("cannot copy the links' spools: " + failure);
  }
  std::error_code missing;
  const std::uint64_t size =
      std::filesystem::file_size(service.context_->options.data_folder / SpoolDb::kFile, missing);
  if (!missing) file_size_ = size;
}

LinkService::Pin::~Pin() { release(); }

void LinkService::Pin::resume() {
  service_.submit([](Commands& commands) { commands.is_paused = false; });
}

void LinkService::Pin::release() {
  service_.submit([](Commands& commands) { commands.is_pinned = commands.is_paused = false; });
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
  for (Instant reported; !commands.must_stop;) {
    const std::uint64_t applied = commands.number;
    bool is_awaited = false;
    {
      std::unique_lock lock(mutex_);
      if (commands.is_paused)
        progress_.wait(lock, [&] { return !commands_.is_paused || commands_.must_stop; });
      is_awaited = awaiting_ != 0;
      commands = commands_;
      commands_.forgotten.clear();
    }
    const bool are_new = commands.number != applied;
    Duration rest = kRetryDelay;
    try {
      rest = take_turn(commands, are_new);
    } catch (const std::exception& failure) {
      // Nothing of this turn has been acknowledged, so starting again from the file loses nothing.
      loop_.reset();
      next_attempt_ = SteadyClock().now() + kRetryDelay;
      if (std::exchange(failure_, failure.what()) != failure.what())
        context_->options.warn("the links are down: " + failure_);
    }
    if (commands.is_pinned != context_->is_pinned) follow_pin(commands);
    if (const Instant now = SteadyClock().now();
        are_new || is_awaited || loop_ == nullptr || now - reported >= kReportLife) {
      publish_reports(commands.number);
      reported = now;
    }
    if (!commands.must_stop && !commands.is_paused) sleep(rest, commands.number);
  }
  loop_.reset();
  const std::lock_guard lock(mutex_);
  is_running_ = false;
  progress_.notify_all();
}

Duration LinkService::take_turn(const Commands& commands, bool are_new) {
  const LinkSnapshot& snapshot = *commands.snapshot;
  // A backup does not wait for the next attempt, since there may be room again by now.
  if (commands.is_pinned && !context_->is_pinned) next_attempt_ = {};
  const bool is_backing_off = loop_ == nullptr && SteadyClock().now() < next_attempt_;
  std::vector<TunnelPiece> pieces = context_->gateway.take_pieces();
  if (!snapshot.is_active || is_backing_off) {
    for (const TunnelPiece& piece : std::exchange(pieces, {})) {
      refuse_tunnel(context_->gateway, piece.from,
                    is_backing_off ? "this site cannot write its spool"
                                   : "another node of this cluster runs its links");
    }
  }
  if (is_backing_off) return kRetryDelay;
  if (loop_ == nullptr) {
    const bool is_needed =
        has_file_ || !pieces.empty() || (snapshot.is_active && !snapshot.links.empty());
    // A session without links.db, as after a restore, would fill up and refuse publishers.
    if (std::exchange(may_have_session_, false) && !is_needed)
      context_->gateway.end_own_session(context_->options.client_id());
    if (!is_needed || commands.must_stop) return std::chrono::hours(1);
    has_file_ = true;
    loop_ = std::make_unique<EndpointLoop>(*context_, snapshot);
  } else if (are_new) {
    loop_->configure(snapshot);
  }
  for (const std::string& name : commands.forgotten) loop_->forget(name);
  const Duration rest = loop_->run_once(pieces);
  failure_.clear();

  const bool is_unused = loop_->is_unused() && !context_->is_pinned;
  if (!is_unused && !commands.must_stop) return rest;
  loop_->finish();
  loop_.reset();
  if (is_unused) {
    publish_reports(applied_);
    SpoolDb::destroy(context_->options.data_folder / SpoolDb::kFile);
  }
  has_file_ = !is_unused;
  return rest;
}

void LinkService::follow_pin(const Commands& commands) {
  context_->is_pinned = commands.is_pinned;
  std::string failure = loop_ == nullptr && has_file_ ? "the links are down: " + failure_ : "";
  try {
    if (loop_ != nullptr && commands.is_pinned) loop_->db().pin();
    if (loop_ != nullptr && !commands.is_pinned) loop_->db().keep_pinned(false);
  } catch (const SpoolFailure& thrown) {
    failure = thrown.what();
  }
  const std::lock_guard lock(mutex_);
  pin_failure_ = failure;
}

// After a failure of the database, the links keep their last figures.
void LinkService::publish_reports(std::uint64_t applied) {
  Reports all;
  if (loop_ != nullptr) {
    for (LinkReport& report : loop_->reports()) all[report.name] = report;
  } else if (!failure_.empty()) {
    all = *reports();
    for (const auto& [name, link] : registry_.snapshot()->links) all[name].name = name;
    for (auto& [name, report] : all) {
      report.is_up = report.is_in_force = false;
      report.error = failure_;
    }
  } else if (const auto local = context_->counts.find(kLocal); local != context_->counts.end()) {
    all[LinkReport::kLocalName] = {.name = LinkReport::kLocalName, .counts = local->second};
  }
  const std::lock_guard lock(mutex_);
  reports_ = std::make_shared<const Reports>(std::move(all));
  applied_ = applied;
  progress_.notify_all();
}

void LinkService::sleep(Duration longest, std::uint64_t applied) {
  Doorbell& doorbell = context_->gateway.doorbell();
  std::vector<pollfd> entries = {{doorbell.descriptor(), POLLIN, 0}};
  if (loop_ != nullptr) loop_->add_poll_entries(entries);
  doorbell.arm();
  bool has_work = context_->gateway.has_pieces() || (loop_ != nullptr && loop_->has_news());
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
