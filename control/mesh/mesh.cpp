#include "control/mesh/mesh.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "control/mesh/junction.h"

namespace switchyard::mesh {
namespace {

constexpr Duration kDepotRest = std::chrono::seconds(1);
constexpr Duration kReportLife = std::chrono::milliseconds(10);

}  // namespace

Mesh::Mesh(LinkRegistry& registry, LinkControls controls, MeshOptions options)
    : registry_(registry),
      setting_(std::make_unique<Setting>(Setting{std::move(options), controls})) {}

Mesh::~Mesh() { stop(); }

Result<> Mesh::start() {
  const std::filesystem::path file = setting_->options.data_folder / Depot::kFile;
  try {
    has_file_ = std::filesystem::exists(file);
    if (has_file_) Depot(file).commit();
  } catch (const std::runtime_error& failure) {
    return Error{failure.what()};
  }
  orders_.book = registry_.book();
  is_running_ = true;
  setting_->controls.set_open(true);
  thread_ = std::thread([this] { run(); });
  registry_.install_with([this](std::shared_ptr<const LinkBook> book) {
    order([&](Orders& orders) { orders.book = std::move(book); });
  });
  return {};
}

void Mesh::stop() {
  if (!thread_.joinable()) return;
  registry_.install_with({});
  order([](Orders& orders) { orders.must_stop = true; });
  thread_.join();
}

std::shared_ptr<const Mesh::Reports> Mesh::reports() const {
  const std::lock_guard lock(mutex_);
  return reports_;
}

bool Mesh::forget(const std::string& name) {
  const std::shared_ptr<const Reports> known = reports();
  const auto found = known->find(name);
  if (found == known->end() || !found->second.is_accepted) return false;
  order([&](Orders& orders) { orders.forgotten.push_back(name); });
  // One that is there again has dialled in anew, and is up.
  const std::shared_ptr<const Reports> after = reports();
  if (after->contains(name) && !after->at(name).is_up)
    throw Refusal(Status::unavailable, "the links cannot write their file");
  return true;
}

void Mesh::order(const std::function<void(Orders&)>& change) {
  std::unique_lock lock(mutex_);
  change(orders_);
  const std::uint64_t number = ++orders_.number;
  setting_->controls.wake();
  has_obeyed_.wait(lock, [&] { return obeyed_ >= number || !is_running_; });
}

void Mesh::run() {
  pthread_setname_np(pthread_self(), "links");
  Orders orders;
  for (Instant reported; !orders.must_stop;) {
    const std::uint64_t obeyed = orders.number;
    {
      const std::lock_guard lock(mutex_);
      orders = orders_;
      orders_.forgotten.clear();
    }
    const bool are_new = orders.number != obeyed;
    Duration rest = kDepotRest;
    try {
      rest = take_turn(orders, are_new);
    } catch (const std::exception& failure) {
      // Nothing of this turn has been acknowledged, so starting again from the file loses nothing.
      junction_.reset();
      next_attempt_ = SteadyClock().now() + kDepotRest;
      if (std::exchange(failure_, failure.what()) != failure.what())
        setting_->options.warn("the links are down: " + failure_);
    }
    if (const Instant now = SteadyClock().now();
        are_new || junction_ == nullptr || now - reported >= kReportLife) {
      publish_reports(orders.number);
      reported = now;
    }
    if (!orders.must_stop) sleep(rest, orders.number);
  }
  junction_.reset();
  const std::lock_guard lock(mutex_);
  is_running_ = false;
  has_obeyed_.notify_all();
}

Duration Mesh::take_turn(const Orders& orders, bool are_new) {
  const LinkBook& book = *orders.book;
  const bool is_resting = junction_ == nullptr && SteadyClock().now() < next_attempt_;
  std::vector<TunnelPiece> pieces = setting_->controls.take_pieces();
  if (!book.is_active || is_resting) {
    for (const TunnelPiece& piece : std::exchange(pieces, {})) {
      refuse_tunnel(setting_->controls, piece.from,
                    is_resting ? "this site cannot write its spool"
                               : "another node of this cluster runs its links");
    }
  }
  if (is_resting) return kDepotRest;
  if (junction_ == nullptr) {
    const bool is_needed = has_file_ || !pieces.empty() || (book.is_active && !book.links.empty());
    if (!is_needed || orders.must_stop) return std::chrono::hours(1);
    has_file_ = true;
    junction_ = std::make_unique<Junction>(*setting_, book);
  } else if (are_new) {
    junction_->configure(book);
  }
  for (const std::string& name : orders.forgotten) junction_->forget(name);
  const Duration rest = junction_->run_once(pieces);
  failure_.clear();

  const bool is_spent = junction_->is_spent();
  if (!is_spent && !orders.must_stop) return rest;
  junction_->finish();
  junction_.reset();
  if (is_spent) Depot::destroy(setting_->options.data_folder / Depot::kFile);
  has_file_ = !is_spent;
  return rest;
}

// After a failure of the depot, the links keep their last figures.
void Mesh::publish_reports(std::uint64_t obeyed) {
  Reports all;
  if (junction_ != nullptr) {
    for (LinkReport& report : junction_->reports()) all[report.name] = report;
  } else if (!failure_.empty()) {
    all = *reports();
    for (const auto& [name, link] : registry_.book()->links) all[name].name = name;
    for (auto& [name, report] : all) {
      report.is_up = false;
      report.error = failure_;
    }
  } else if (const auto home = setting_->counts.find(kHome); home != setting_->counts.end()) {
    all[LinkReport::kHomeName] = {.name = LinkReport::kHomeName, .counts = home->second};
  }
  const std::lock_guard lock(mutex_);
  reports_ = std::make_shared<const Reports>(std::move(all));
  obeyed_ = obeyed;
  has_obeyed_.notify_all();
}

void Mesh::sleep(Duration longest, std::uint64_t obeyed) {
  Doorbell& doorbell = setting_->controls.doorbell();
  std::vector<pollfd> awaited = {{doorbell.descriptor(), POLLIN, 0}};
  if (junction_ != nullptr) junction_->add_awaited(awaited);
  doorbell.arm();
  bool has_work =
      setting_->controls.has_pieces() || (junction_ != nullptr && junction_->has_news());
  {
    const std::lock_guard lock(mutex_);
    has_work |= orders_.number != obeyed;
  }
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(longest).count();
  if (!has_work) poll(awaited.data(), awaited.size(), static_cast<int>(milliseconds));
  doorbell.disarm();
  if (eventfd_t rings = 0; awaited[0].revents != 0) eventfd_read(doorbell.descriptor(), &rings);
}

}  // namespace switchyard::mesh
