#include "bench/load/fleet.h"

#include <fmt/core.h>

#include <algorithm>

namespace switchyard::bench {
namespace {

using namespace std::chrono_literals;

// Fewer than the shortest accept backlog among the peers; an overflow costs a second.
constexpr std::size_t kMaxConnecting = 64;
// The broker would pay for waking a generator that slept between messages.
constexpr Duration kSpinBeforeSleep = 2ms;
constexpr Duration kSleep = 5ms;
constexpr Duration kProgressInterval = 1s;

}  // namespace

Fleet::Fleet(const Workload& workload, const Options& options, Protocol& protocol, Network& network)
    : workload_(workload), options_(options), protocol_(protocol), network_(network),
      topics_(workload, protocol.syntax()), checker_(workload, topics_) {}

Fleet::~Fleet() { send_to_all(protocol_.farewell()); }

Result<> Fleet::connect(std::size_t total) {
  const std::size_t at_once =
      workload_.measure == Measure::reconnecting ? workload_.window_messages : kMaxConnecting;
  const auto advance = [&](Instant) {
    while (!failure_ && sessions_.size() < std::min(total, accepted_ + at_once)) {
      const std::size_t client = sessions_.size();
      if (Result<> opened = network_.connect(client); !opened) {
        fail(client, opened.error());
      } else {
        sessions_.push_back({workload_.version_of(client)});
        send(client, protocol_.greeting({client, client_id(client),
                                         workload_.is_persistent(client) && !is_clearing_}));
      }
    }
    return accepted_ == total;
  };
  return run({"connecting", advance,
              [&] { return fmt::format("{} of {} clients accepted", accepted_, total); }});
}

Result<> Fleet::disconnect() {
  for (Session& session : sessions_) session.is_leaving = true;
  send_to_all(protocol_.farewell());
  Result<> left =
      run({"disconnecting",
           [&](Instant) { return protocol_.farewell().empty() || closed_ == sessions_.size(); },
           [&] { return fmt::format("{} of {} connections closed", closed_, sessions_.size()); }});
  for (std::size_t client = 0; client < sessions_.size(); ++client) network_.close(client);
  sessions_.clear();
  accepted_ = closed_ = 0;
  return left;
}

Result<> Fleet::clear_broker(bool removes_retained) {
  const std::size_t clients = workload_.persistent_publishers || removes_retained
                                  ? workload_.clients()
                              : workload_.persistent_subscribers ? workload_.subscribers()
                                                                 : 0;
  is_clearing_ = true;
  Result<> connected = connect(clients);
  is_clearing_ = false;
  if (!connected) return connected;
  for (std::size_t publisher = 0; removes_retained && publisher < workload_.publishers;
       ++publisher) {
    std::string removals;
    for (std::size_t topic = 0; topic < workload_.devices_per_publisher; ++topic)
      removals +=
          protocol_.removal(topics_.source_of(publisher * workload_.devices_per_publisher + topic));
    send(workload_.subscribers() + publisher, removals);
  }
  return disconnect();
}

std::vector<std::string> Fleet::filters_of(std::size_t subscriber) const {
  std::vector<std::string> filters = topics_.filters_of(subscriber / workload_.audience_size);
  if (options_.filter) filters = {*options_.filter};
  if (workload_.is_shared) filters[0].insert(0, "$share/bench/");
  return filters;
}

Result<> Fleet::run(const Phase& phase) {
  Instant last_active = now();
  Instant last_progress = last_active;
  std::uint64_t seen_activity = activity_;
  while (!failure_) {
    const Instant turn = now();
    if (phase.advance(turn)) return {};
    if (activity_ != seen_activity) last_active = turn;
    seen_activity = activity_;

    const Duration silence = turn - last_active;
    if (silence > options_.timeout) {
      return Error{fmt::format("stalled while {}: nothing for {:g} s, with {}", phase.name,
                               std::chrono::duration<double>(options_.timeout).count(),
                               phase.status())};
    }
    if (turn - last_progress >= kProgressInterval) {
      fmt::print(stderr, "{}: {}, {}\n", workload_.name, phase.name, phase.status());
      last_progress = turn;
    }
    keep_alive(turn);
    network_.poll(*this, phase.never_sleeps || silence < kSpinBeforeSleep ? 0ns : kSleep);
  }
  return *failure_;
}

Result<> Fleet::rest(Duration duration) {
  const Instant end = now() + duration;
  for (Instant turn = now(); turn < end && !failure_; turn = now()) {
    keep_alive(turn);
    network_.poll(*this, kSleep);
  }
  if (failure_) return *failure_;
  return {};
}

std::size_t Fleet::on_bytes(std::size_t client, Bytes bytes) {
  Session& session = sessions_[client];
  if (session.is_leaving) return bytes.size();
  const bool was_accepted = session.accepted;
  const auto received = [&] {
    return checker_.deliveries() + session.publishes_answered + session.subscribes_answered +
           session.accepted;
  };
  const std::uint64_t received_before = received();

  Bytes rest = bytes;
  reply_.clear();
  checker_.begin_read(client, now());
  if (Result<> read = protocol_.read(rest, session, checker_, reply_); !read) {
    fail(client, read.error());
  }
  if (!reply_.empty()) network_.send(client, reply_);

  activity_ += received() - received_before;
  if (session.accepted && !was_accepted) {
    ++accepted_;
    keep_alive_ = std::min<Duration>(keep_alive_, session.keep_alive);
  }
  return bytes.size() - rest.size();
}

void Fleet::on_closed(std::size_t client, const Error& cause) {
  if (!sessions_[client].is_leaving) return fail(client, cause);
  ++closed_;
  ++activity_;
}

void Fleet::fail(std::size_t client, const Error& cause) {
  if (!failure_) failure_ = Error{fmt::format("{}: {}", workload_.describe(client), cause.message)};
}

std::string Fleet::client_id(std::size_t client) const {
  const bool subscribes = client < workload_.subscribers();
  const std::size_t number = subscribes ? client : client - workload_.subscribers();
  const auto& chosen = subscribes ? options_.subscriber_ids : options_.publisher_ids;
  if (!chosen.empty()) return chosen[number];
  // So that one rule with the user's name in it can give each device its own topics.
  if (workload_.has_user_per_client && !subscribes)
    return topics_.name_of(number * workload_.devices_per_publisher);
  return fmt::format("bench{}{}", subscribes ? "sub" : "pub", number);
}

void Fleet::send_to_all(Bytes bytes) {
  if (bytes.empty()) return;
  for (std::size_t client = 0; client < sessions_.size(); ++client) network_.send(client, bytes);
}

void Fleet::keep_alive(Instant now) {
  if (now - last_ping_ < keep_alive_ / 2) return;
  send_to_all(protocol_.ping());
  last_ping_ = now;
}

}  // namespace switchyard::bench
